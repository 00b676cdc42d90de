package policy

import (
	"os"
	"path/filepath"
	"testing"

	"postern/internal/state"
	_ "postern/internal/testkit" // seeds the property tests
)

// load returns the policy of one trusted file, in the working folder /project.
func load(t testing.TB, text string) *Policy {
	t.Helper()
	l, err := parseLayer("policy.json", []byte(text), "/project")
	if err != nil {
		t.Fatal(err)
	}
	l.trusted = true
	return merge([]*layer{l})
}

func call(tool, arguments string) Action {
	return Action{Server: "srv", Method: ToolCall, Tool: tool, Arguments: []byte(arguments), Dir: "/project"}
}

func want(t *testing.T, got Decision, verdict Verdict, rule string) {
	t.Helper()
	if got.Verdict != verdict || got.Rule != rule {
		t.Errorf("got %s by %s (%s), want %s by %s", got.Verdict, got.Rule, got.Reason, verdict, rule)
	}
}

// site is a state folder and a project.
type site struct {
	*testing.T
	Sources
	warnings []string
}

func newSite(t *testing.T) *site {
	s := &site{T: t, Sources: Sources{State: state.Dir(t.TempDir()), ProjectDir: t.TempDir()}}
	s.Warn = func(text string) { s.warnings = append(s.warnings, text) }
	return s
}

func (s *site) projectFile() string { return filepath.Join(s.ProjectDir, "postern.policy.json") }

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(path, text string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o600))
}

func (s *site) open() *Live {
	s.Helper()
	live, err := Open(s.Sources)
	s.must(err)
	return live
}

func (s *site) current(live *Live) *Policy {
	s.Helper()
	p, err := live.Current()
	s.must(err)
	return p
}
