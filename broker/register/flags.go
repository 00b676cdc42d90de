package register

import (
	"cmp"
	"slices"
	"strings"

	shell "mvdan.cc/sh/v3/syntax"
)

// Flags are the words of serve's flags, in either spelling: "--name", "value"
// or "--name=value".
type Flags []string

// split returns each flag with its words. A word that starts with two dashes
// begins a flag; [Flags.With] writes no value that could be taken for one.
func (f Flags) split() []Flags {
	var flags []Flags
	for _, word := range f {
		if last := len(flags) - 1; last >= 0 && !strings.HasPrefix(word, "--") {
			flags[last] = append(flags[last], word)
		} else {
			flags = append(flags, Flags{word})
		}
	}
	return flags
}

// first returns the name and value of the first flag. A switch is "true".
func (f Flags) first() (name, value string) {
	name, value, joined := strings.Cut(strings.TrimPrefix(f[0], "--"), "=")
	switch {
	case joined:
		return name, value
	case len(f) > 1:
		return name, f[1]
	}
	return name, "true"
}

// All returns the values of the named flag.
func (f Flags) All(name string) []string {
	var values []string
	for _, flag := range f.split() {
		if has, value := flag.first(); has == name {
			values = append(values, value)
		}
	}
	return values
}

// Last returns the value that counts for a flag that is not repeatable, or "".
func (f Flags) Last(name string) string {
	if values := f.All(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Has says whether any of the named flags is there.
func (f Flags) Has(names ...string) bool { return len(f.Without(names...)) < len(f) }

// With adds the flag once for each value that it lacks.
func (f Flags) With(name string, values ...string) Flags {
	f = slices.Clone(f)
	has := map[string]bool{}
	for _, value := range f.All(name) {
		has[value] = true
	}
	for _, value := range values {
		switch {
		case has[value]:
		case strings.HasPrefix(value, "--"):
			f = append(f, "--"+name+"="+value)
		default:
			f = append(f, "--"+name, value)
		}
		has[value] = true
	}
	return f
}

// Without leaves out the named flags.
func (f Flags) Without(names ...string) Flags {
	return slices.Concat(slices.DeleteFunc(f.split(), func(flag Flags) bool {
		name, _ := flag.first()
		return slices.Contains(names, name)
	})...)
}

// String returns the flags as they are typed in a shell.
func (f Flags) String() string {
	words := slices.Clone(f)
	for i, word := range words {
		if quoted, err := shell.Quote(word, shell.LangBash); err == nil && strings.Trim(word, nameCharacters+"-=") != "" {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ")
}

// The flags that are changed as a set.
var (
	ToolFlags  = []string{"allow-tool", "ask-tool"}
	GrantFlags = []string{"allow-read", "allow-write", "allow-host", "pass-env"}
)

// sorted gives flags one order however they came about, so that registering an
// entry as it is changes nothing: the name, tools, grants, then the rest.
func (f Flags) sorted() Flags {
	order := slices.Concat([]string{"name"}, ToolFlags, GrantFlags)
	slices.Reverse(order) // so that a flag which is not in it ranks lowest
	flags := f.split()
	slices.SortStableFunc(flags, func(a, b Flags) int {
		nameA, _ := a.first()
		nameB, _ := b.first()
		return cmp.Or(slices.Index(order, nameB)-slices.Index(order, nameA), strings.Compare(nameA, nameB))
	})
	return slices.Concat(flags...)
}

// Override returns f with the changes that given asks for. Any tool replaces all
// tools and any grant all grants, so that a narrower one never leaves a wider one
// behind. Another flag replaces only itself.
func (f Flags) Override(given Flags) Flags {
	for _, set := range [][]string{ToolFlags, GrantFlags} {
		if given.Has(set...) {
			f = f.Without(set...)
		}
	}
	var names []string
	for _, flag := range given.split() {
		name, _ := flag.first()
		names = append(names, name)
	}
	slices.Sort(names)
	return append(f.Without(slices.Compact(names)...), given...)
}
