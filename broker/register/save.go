package register

import (
	"slices"
	"strings"

	"postern/broker/remote"
	"postern/internal/jsonedit"
	"postern/internal/state"
	"postern/policy/secrets"
)

// Save is [jsonedit.File.Save], and has [Known] find the config from now on.
func (c *Config) Save(text []byte, dir state.Dir) (backup string, err error) {
	if backup, err = c.File.Save(text, dir); err != nil {
		return "", err
	}
	return backup, remember(dir, c.File.Path)
}

// Diff shows how text differs from the config, with its secrets masked: a diff
// gets pasted into chats and bug reports.
func (c *Config) Diff(text []byte) string {
	var variables []string
	entries := c.Entries
	// What a brokered entry has parked is legible only once it is restored.
	if changed, err := c.with(text); err == nil {
		entries = slices.Concat(entries, changed.Entries)
	}
	for _, e := range entries {
		variables = append(variables, e.secrets()...)
	}
	diff, _ := secrets.New(variables).RedactText([]byte(c.File.Diff(text)))
	return string(diff)
}

// secrets returns the entry's variables, headers, options and other members as
// NAME=VALUE, less those that only hold a placeholder.
func (e Entry) secrets() []string {
	var variables, options []string
	for i, word := range e.Argv {
		if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && i+1 < len(e.Argv) && !strings.HasPrefix(e.Argv[i+1], "--") {
			word += "=" + e.Argv[i+1]
		}
		options = append(options, word)
		options = append(options, remote.Secrets(e.Argv[i], e.Argv[i:i+1])...) // it may be a URL or a header
	}
	for _, variable := range slices.Concat(remote.Secrets(e.URL, e.Headers), e.Env, options, stringMembers(e.shape.entry)) {
		if !placeholder().MatchString(variable) {
			variables = append(variables, variable)
		}
	}
	return variables
}

// stringMembers returns the strings under n that have a key, as KEY=VALUE.
func stringMembers(n *node) []string {
	var members []string
	for _, m := range n.Members() {
		if m.Kind == jsonedit.String {
			members = append(members, m.Key+"="+m.Text)
		}
		members = append(members, stringMembers(m)...)
	}
	return members
}
