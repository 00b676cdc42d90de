package isolate

import (
	"runtime"
	"slices"
	"strings"
)

// harmless variables describe the locale, the terminal and where programs are.
var harmless = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "LANGUAGE", "TZ", "TERM", "COLORTERM", "NO_COLOR",
	"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
	// Programs on Windows do not start without these.
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// Environ returns the entries of host that are harmless or named in pass.
func Environ(host, pass []string) []string {
	env := []string{}
	for _, entry := range host {
		name, _, _ := strings.Cut(entry, "=")
		same := func(other string) bool { return sameVariable(name, other) }
		if slices.ContainsFunc(harmless, same) || slices.ContainsFunc(pass, same) {
			env = append(env, entry)
		}
	}
	return env
}

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// getenv returns the last value that env gives name.
func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); sameVariable(key, name) {
			return value
		}
	}
	return ""
}

// setenv returns a copy of env in which entries replace those of the same name.
func setenv(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		prefix := entry[:strings.IndexByte(entry, '=')+1]
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, prefix) }), entry)
	}
	return env
}
