package lock

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
	"postern/internal/termtext"
)

// Subject is the sort of thing that is pinned.
type Subject string

const (
	Tool         Subject = "tool"
	Instructions Subject = "instructions"
	Server       Subject = "server"
	File         Subject = "file"
)

// Kind is what happened to it.
type Kind string

const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
)

// Change is one difference from the pins.
type Change struct {
	Subject Subject        `json:"subject"`
	Name    string         `json:"name,omitempty"`
	Kind    Kind           `json:"kind"`
	Risk    Risk           `json:"risk"`
	Reason  string         `json:"reason,omitempty"`
	Old     jsontext.Value `json:"old,omitzero"`
	New     jsontext.Value `json:"new,omitzero"`

	inProject string // a file's path from its project's root, if the lock is in that project
}

func newChange(subject Subject, name string, before, after jsontext.Value) Change {
	c := Change{Subject: subject, Name: name, Kind: Changed, Old: before, New: after}
	switch {
	case before == nil:
		c.Kind = Added
	case after == nil:
		c.Kind = Removed
	}
	c.Risk, c.Reason = assess(c)
	return c
}

// Title says what changed, safe for a terminal.
func (c Change) Title() string {
	if c.Name == "" {
		return fmt.Sprintf("%s %s", c.Subject, c.Kind)
	}
	return fmt.Sprintf("%s %s %s", c.Subject, termtext.Clip(c.Name, 256), c.Kind)
}

// Diff shows a tool or the instructions as a unified diff, in full and safe for
// a terminal. It is empty for other subjects.
func (c Change) Diff() string {
	if c.Subject != Tool && c.Subject != Instructions {
		return ""
	}
	_, hunks, _ := strings.Cut(udiff.Unified("", "", display(c.Old), display(c.New)), "+++ \n")
	return hunks
}

func display(value jsontext.Value) string {
	switch {
	case value == nil || string(value) == noInstructions:
		return ""
	case value.Kind() == '"':
		lines := strings.Split(string(jsonscan.Text(value, nil)), "\n")
		for i, line := range lines { // termtext.Block would hide a change of line ends
			lines[i] = termtext.Line(line)
		}
		return strings.Join(lines, "\n") + "\n"
	}
	sorted := canonical(value).Clone()
	_ = sorted.Indent(jsontext.WithIndent("  "), lenient()) // it is valid
	return string(termtext.JSON(sorted)) + "\n"
}
