package channel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"postern/broker/crosscheck/report"
)

// program is a CLI or a command, with the folders of one call.
type program struct {
	path string
	// work is where it runs, and is empty; files is for what it is handed.
	work, files string
	env         []string // beside the user's own
}

func (t Target) sendToProgram(ctx context.Context, prompt Prompt) (Reply, *report.Failure) {
	name := cmp.Or(t.Command, t.Channel)
	if t.Channel == Cursor {
		name = "cursor-agent"
	}
	path, err := exec.LookPath(name)
	if t.Channel == Cursor && err != nil {
		if renamed, missing := exec.LookPath("agent"); missing == nil {
			path, err = renamed, nil
		}
	}
	if err != nil {
		return Reply{}, report.Failf(report.Unavailable, "%v", err)
	}
	files, err := os.MkdirTemp("", "postern-crosscheck-")
	if err != nil {
		return Reply{}, report.Failf(report.Transport, "%v", err)
	}
	defer os.RemoveAll(files)
	p := program{path: path, work: filepath.Join(files, "work"), files: files}
	if err := os.Mkdir(p.work, 0o700); err != nil {
		return Reply{}, report.Failf(report.Transport, "%v", err)
	}
	switch t.Channel {
	case Claude:
		return p.askClaude(ctx, t.Model, prompt)
	case Codex:
		return p.askCodex(ctx, t.Model, prompt)
	case Cursor:
		return p.askCursor(ctx, t.Model, prompt)
	}
	out, failure := p.run(ctx, prompt.whole())
	return Reply{Text: string(out)}, failure
}

// run returns the program's output also beside a failure. The prompt goes to
// stdin, where other users cannot see it, and nothing that it started outlives it.
func (p program) run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, *report.Failure) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &capped{overflow: stop}, &capped{overflow: func() {}}
	cmd := exec.CommandContext(ctx, p.path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.work, stdin, stdout, stderr, 500*time.Millisecond
	cmd.Env = append(cmd.Environ(), p.env...)
	killAll := ownGroup(cmd)
	if err := cmd.Start(); err != nil {
		return nil, report.Failf(report.Unavailable, "%v", err)
	}
	err := cmd.Wait()
	killAll()
	switch {
	case stdout.full:
		return nil, report.Failf(report.InvalidAnswer, "the answer is longer than %d MiB", maxReply>>20)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return stdout.kept, report.Failf(report.Transport, "%v: %s", err, lastLines(stderr.kept))
	}
	return stdout.kept, nil
}

// lastLines returns the whole lines that hold the last 400 bytes.
func lastLines(text []byte) []byte {
	text = bytes.TrimSpace(text)
	return text[bytes.LastIndexByte(text[:max(0, len(text)-400)], '\n')+1:]
}

// capped keeps the first maxReply bytes.
type capped struct {
	kept     []byte
	full     bool
	overflow func()
}

func (c *capped) Write(data []byte) (int, error) {
	if c.full = c.full || len(c.kept)+len(data) > maxReply; c.full {
		c.overflow()
	} else {
		c.kept = append(c.kept, data...)
	}
	return len(data), nil
}

// cliFailure tells a missing login or an exhausted quota from other failures.
// The CLIs give no code for them, only words.
func cliFailure(message string) *report.Failure {
	signs := []string{"login", "log in", "logged in", "authenticat", "unauthorized", "api key", "credit balance", "usage limit", "rate limit", "quota", "overloaded"}
	if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(strings.ToLower(message), sign) }) {
		return report.Failf(report.Unavailable, "%s", message)
	}
	return report.Failf(report.Transport, "%s", message)
}

func withModel(args []string, model string) []string {
	if model == "" {
		return args
	}
	return append(args, "--model", model)
}
