package shell

import (
	"cmp"
	"slices"
	"strings"
)

// scope is what a subshell can change without its parent seeing it.
type scope struct {
	parent *scope
	vars   map[string][]value // a plain variable has one element; "@" holds the arguments
	dir    place
}

func (s *scope) set(name string, elements ...value) {
	if s.vars == nil {
		s.vars = map[string][]value{}
	}
	s.vars[name] = elements
}

func (s *scope) get(name string) ([]value, bool) {
	for ; s != nil; s = s.parent {
		if elements, ok := s.vars[name]; ok {
			return elements, true
		}
	}
	return nil, false
}

// subshell starts a scope, which lasts until the function it returns is called.
func (c *checker) subshell() func() {
	outer := c.scope
	c.scope = &scope{parent: outer, dir: outer.dir}
	return func() { c.scope = outer }
}

// branch walks code that may not run.
func (c *checker) branch(walk func() value) value {
	leave := c.subshell()
	out, inner := walk(), c.scope
	leave()
	if inner.dir != c.scope.dir {
		c.branched = true
		if !c.skipBranches {
			c.scope.dir = inner.dir
		}
	}
	for name, elements := range inner.vars {
		old, wasSet := c.variable(name)
		changed := wasSet && !slices.Equal(old, elements)
		c.branched = c.branched || changed
		if !changed || !c.skipBranches {
			c.scope.set(name, elements...)
		}
	}
	return out
}

// variable returns what the command has set, or what every shell has.
func (c *checker) variable(name string) ([]value, bool) {
	if elements, ok := c.scope.get(name); ok {
		return elements, true
	}
	var text string
	switch name {
	case "HOME", "USERPROFILE":
		text = c.home
	case "PWD":
		text = c.scope.dir.spelling()
	case "USER", "LOGNAME":
		text = baseName(c.home)
	case "TMPDIR", "TMP", "TEMP", "RUNNER_TEMP":
		text = cmp.Or(c.temp, "/tmp")
	case "POSTERN_HOME":
		text = c.state
	case "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GITHUB_WORKSPACE":
		text = c.project
	case "CLAUDE_CONFIG_DIR":
		text = c.home + "/.claude"
	case "CODEX_HOME":
		text = c.home + "/.codex"
	case "XDG_CONFIG_HOME":
		text = c.home + "/.config"
	case "XDG_DATA_HOME":
		text = c.home + "/.local/share"
	case "XDG_CACHE_HOME":
		text = c.home + "/.cache"
	case "KUBECONFIG":
		text = c.home + "/.kube/config"
	case "HISTFILE":
		text = c.home + "/.bash_history"
	case "SHELL", "BASH", "0":
		text = "bash"
	case "IFS":
		text = " \t\n"
	case "$", "!", "?", "#", "RANDOM", "PPID", "BASHPID", "SECONDS":
		text = "1000"
	default:
		return nil, false
	}
	return []value{{text: text}}, true
}

// secretName reports whether a variable's name says that it holds a secret.
func secretName(name string) bool {
	parts := NameParts(name)
	if len(parts) == 0 || listed("file path dir url id name count limit max length ttl type", parts[len(parts)-1]) {
		return false
	}
	return strings.EqualFold(name, "pgpassword") || slices.ContainsFunc(parts, func(part string) bool {
		return listed("token secret password passwd passphrase apikey credentials", part) ||
			part == "key" && len(parts) > 1 && listed("api access private signing master encryption license", parts[len(parts)-2])
	})
}
