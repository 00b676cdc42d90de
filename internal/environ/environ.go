// Package environ reads lists of NAME=VALUE, as [os.Environ] returns them.
package environ

import (
	"slices"
	"strings"
)

// Get returns the value of name, or "". The last entry wins, as in exec.Cmd.
func Get(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

// Select returns the entries whose name keep accepts.
func Select(env []string, keep func(name string) bool) []string {
	var kept []string
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); keep(name) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// Set returns a copy of env in which entries replace those of the same names.
func Set(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), entry)
	}
	return env
}
