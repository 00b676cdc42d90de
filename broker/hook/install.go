package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/broker/register"
	"postern/internal/atomicfile"
	"postern/internal/jsonedit"
	"postern/internal/state"
	"postern/policy"
	"postern/policy/secrets"
)

// Change is an edit of an agent's settings that is worked out but not yet saved.
type Change struct {
	Path   string   `json:"path"`
	Diff   string   `json:"diff"` // empty if there is nothing to do; secrets are redacted
	Notes  []string `json:"notes"`
	Saved  bool     `json:"saved"`
	Backup string   `json:"backup,omitempty"`

	file  *jsonedit.File
	text  []byte
	state state.Dir
	// original is a plain copy of the settings from before the hook, which lets
	// uninstalling restore them exactly. There is none if there was no file.
	original string
	finish   func() error
}

func begin(path string, home state.Dir) (*Change, *jsonedit.Node, error) {
	file, err := jsonedit.OpenOrNew(path)
	if err != nil {
		return nil, nil, err
	}
	root, err := jsonedit.Parse(file.Text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; mend it and try again", path, err)
	}
	if hooks := root.Get("hooks"); root != nil && root.Kind != jsonedit.Object || hooks != nil && hooks.Kind != jsonedit.Object {
		return nil, nil, fmt.Errorf(`%s: the settings and their "hooks" must be JSON objects; mend it and try again`, path)
	}
	return &Change{Path: path, file: file, state: home, original: home.Path("before-hook", state.FileName(path))}, root, nil
}

func (c *Change) plan(text []byte) {
	diff, _ := secrets.New(nil).RedactText([]byte(c.file.Diff(text)))
	c.text, c.Diff = text, string(diff)
}

// command returns what the agent should run. It names this program and state
// folder in full, since an agent may start with another environment, or take
// variables from a file of the project's.
func (a *Agent) command(home state.Dir) (string, error) {
	self, err := register.Self()
	return policy.ShellWord(filepath.ToSlash(self)) + " hook " + a.Name + " --state " + policy.ShellWord(filepath.ToSlash(string(home))), err
}

// Install works out the change that adds the hook to the settings at path. A
// Postern hook that is there already is replaced.
func (a *Agent) Install(path string, home state.Dir) (*Change, error) {
	command, err := a.command(home)
	if err != nil {
		return nil, err
	}
	return a.install(path, command, home)
}

func (a *Agent) install(path, command string, home state.Dir) (*Change, error) {
	change, root, err := begin(path, home)
	if err != nil {
		return nil, err
	}
	text, present := change.file.Text, a.commands(root)
	if len(present) != len(a.events) || !a.covers(root, command) {
		if text, _, err = a.without(change, root); err == nil {
			text, err = a.add(text, command)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	change.plan(text)
	change.Notes = []string{a.advice}
	if root.Get("disableAllHooks").String() == "true" || root.Get("hooksConfig", "enabled").String() == "false" {
		change.Notes = append(change.Notes, "These settings switch all hooks off, so this one will not run until you change that.")
	}
	before := change.file.Text
	change.finish = func() error {
		switch {
		case len(present) > 0:
			return nil
		case change.Backup == "":
			return atomicfile.Remove(change.original)
		}
		return errors.Join(os.MkdirAll(filepath.Dir(change.original), 0o700), atomicfile.Replace(change.original, before, 0o600))
	}
	return change, nil
}

// Uninstall works out the change that takes Postern's hook out. Settings that
// have not changed since come back byte for byte; later changes are kept.
func (a *Agent) Uninstall(path string, home state.Dir) (*Change, error) {
	change, root, err := begin(path, home)
	if err != nil {
		return nil, err
	}
	text, untouched, err := a.without(change, root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	change.plan(text)
	change.finish = func() error {
		if err := os.Remove(change.original); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if untouched { // installing made the file
			return os.Remove(path)
		}
		return nil
	}
	return change, nil
}

// without returns the settings less the hook, and whether installing it was the
// last change to them.
func (a *Agent) without(change *Change, root *jsonedit.Node) (text []byte, untouched bool, err error) {
	present := a.commands(root)
	if len(present) == 0 {
		return change.file.Text, false, nil
	}
	original, err := jsonedit.OpenOrNew(change.original)
	if err != nil {
		return nil, false, err
	}
	if installed, err := a.add(original.Text, present[0]); err == nil && bytes.Equal(installed, change.file.Text) {
		return original.Text, true, nil
	}
	before, _ := jsonedit.Parse(original.Text) // nil at worst, and then all that is left empty goes
	text, err = a.remove(change.file.Text, before)
	return text, false, err
}

// Save backs the settings up and replaces them, unless they changed meanwhile.
func (c *Change) Save() (err error) {
	if c.Diff == "" {
		return nil
	}
	if c.Backup, err = c.file.Save(c.text, c.state); err != nil {
		return err
	}
	c.Saved = true
	return c.finish()
}

func (a *Agent) add(text []byte, command string) ([]byte, error) {
	root, err := jsonedit.Parse(text)
	if err == nil && a.flat && root.Get("version") == nil {
		text, err = jsonedit.Set(text, []string{"version"}, []byte("1"))
	}
	for _, s := range a.events {
		if err != nil {
			break
		}
		entry := fmt.Sprintf(a.handler, jsonedit.Quote(command))
		if a.failClosed != "" && (&call{Event: s.event}).stage() == before {
			entry += ", " + a.failClosed
		}
		if entry = "{" + entry + "}"; !a.flat {
			entry = `{"hooks": [` + entry + `]}`
		}
		if s.matcher != "" {
			entry = `{"matcher": ` + jsonedit.Quote(s.matcher) + ", " + entry[1:]
		}
		text, err = jsonedit.Append(text, []string{"hooks", s.event}, []byte(entry))
	}
	return text, err
}

// isOurs reports whether a handler runs this hook, wherever postern lies.
func (a *Agent) isOurs(handler *jsonedit.Node) bool {
	program, flags, ok := strings.Cut(handler.Get("command").String(), " hook "+a.Name)
	return ok && (flags == "" || strings.HasPrefix(flags, " --")) && strings.Contains(strings.ToLower(filepath.Base(program)), "postern")
}

// covers reports whether command runs for every event and tool that the hook is for.
func (a *Agent) covers(root *jsonedit.Node, command string) bool {
	runsIt := func(handler *jsonedit.Node) bool { return handler.Get("command").String() == command }
	for _, s := range a.events {
		if !slices.ContainsFunc(root.Get("hooks", s.event).Elements(), func(entry *jsonedit.Node) bool {
			return entry.Get("matcher").String() == s.matcher && slices.ContainsFunc(handlersIn(entry), runsIt)
		}) {
			return false
		}
	}
	return true
}

// handlersIn takes an entry of either shape: a handler, or a matcher with handlers.
func handlersIn(entry *jsonedit.Node) []*jsonedit.Node {
	return append([]*jsonedit.Node{entry}, entry.Get("hooks").Elements()...)
}

// commands returns the command of each of Postern's handlers.
func (a *Agent) commands(root *jsonedit.Node) (commands []string) {
	for _, event := range root.Get("hooks").Members() {
		for _, entry := range event.Elements() {
			for _, handler := range handlersIn(entry) {
				if a.isOurs(handler) {
					commands = append(commands, handler.Get("command").String())
				}
			}
		}
	}
	return commands
}

// remove takes out Postern's handlers, and each container that holds nothing
// else unless keep has it too.
func (a *Agent) remove(text []byte, keep *jsonedit.Node) ([]byte, error) {
	root, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	var edits []jsonedit.Edit
	// prune removes the children that are spent, or reports that all of them are.
	prune := func(parent *jsonedit.Node, stays bool, spent func(*jsonedit.Node) bool) bool {
		if parent == nil {
			return false
		}
		gone := slices.DeleteFunc(slices.Clone(parent.Children), func(child *jsonedit.Node) bool { return !spent(child) })
		if len(gone) > 0 && len(gone) == len(parent.Children) && !stays {
			return true
		}
		if len(gone) > 0 {
			edits = append(edits, parent.Remove(text, gone...)...)
		}
		return false
	}
	hooks := root.Get("hooks")
	if prune(hooks, keep.Get("hooks") != nil, func(event *jsonedit.Node) bool {
		return prune(event, keep.Get("hooks", event.Key) != nil, func(entry *jsonedit.Node) bool {
			return a.isOurs(entry) || prune(entry.Get("hooks"), false, a.isOurs)
		})
	}) {
		edits = append(edits, root.Remove(text, hooks)...)
	}
	return jsonedit.Apply(text, edits...)
}
