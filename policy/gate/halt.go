package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/internal/textfile"
	"postern/policy"
)

// The halt switch is the existence of one file. Its content is only a note, so
// an empty or damaged one halts just as well, and a full disk cannot prevent it.
func haltPath(dir state.Dir) string { return dir.Path("halt") }

// Halt makes every gate that uses the state folder refuse, until [Resume].
func Halt(dir state.Dir, reason string) error {
	file, err := os.OpenFile(haltPath(dir), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fmt.Errorf("cannot halt: %w", err)
	}
	defer file.Close()
	note := "since " + time.Now().UTC().Format(time.RFC3339)
	if reason != "" {
		note += ": " + reason
	}
	fmt.Fprintln(file, note)
	_ = file.Sync() // the note may be lost; the name is synced next
	return atomicfile.SyncDir(string(dir))
}

// Resume ends a halt, and reports whether there was one.
func Resume(dir state.Dir) (bool, error) {
	switch err := os.Remove(haltPath(dir)); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot resume: %w", err)
	}
	return true, atomicfile.SyncDir(string(dir))
}

// Halted reports whether calls are halted, with a terminal-safe note of since
// when and why. A switch that cannot be read counts as thrown.
func Halted(dir state.Dir) (note string, halted bool) { return readHalt(haltPath(dir)) }

func readHalt(path string) (note string, halted bool) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", false
	case err != nil:
		return "because " + termtext.Line(err.Error()), true
	case !info.Mode().IsRegular():
		return "", true
	}
	data, _ := textfile.Read(path, 64<<10)
	return termtext.Clip(strings.TrimSpace(string(data)), 512), true
}

func (g *Gate) halted() (policy.Decision, bool) {
	note, halted := readHalt(g.haltPath)
	if !halted {
		return policy.Decision{}, false
	}
	return policy.Decision{
		Verdict: policy.Deny, Rule: "halt",
		Reason: strings.TrimRight("All calls are halted "+note, " .") + ".", Remedy: "The user can end this with 'postern resume'.",
	}, true
}
