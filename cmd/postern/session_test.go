//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/internal/testkit"
)

// newcomer is an unprivileged user with an empty home.
type newcomer struct {
	t       *testing.T
	postern string
	home    string
}

func arrive(t *testing.T) *newcomer {
	return &newcomer{t, testkit.Binary(t, "cmd/postern"), testkit.TempDir(t)}
}

// start returns a command of the newcomer's that cannot outlast the test.
func (n *newcomer) start(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(n.t.Context(), 2*time.Minute)
	n.t.Cleanup(cancel)
	cmd := testkit.Unprivileged(exec.CommandContext(ctx, program, args...))
	cmd.Dir, cmd.Env = n.home, []string{"HOME=" + n.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// says returns all that a postern command prints, whatever its status.
func (n *newcomer) says(args ...string) string {
	out, _ := n.start(n.postern, args...).CombinedOutput()
	return string(out)
}

func (n *newcomer) logs() []string {
	logs, _ := filepath.Glob(filepath.Join(n.home, ".postern", "receipts", "*.jsonl"))
	return logs
}

// verdict returns what verify says of the only log.
func (n *newcomer) verdict() string {
	n.t.Helper()
	logs := n.logs()
	if len(logs) != 1 {
		n.t.Fatalf("logs: %q", logs)
	}
	return n.says("verify", "--file", logs[0], "--pubkey", strings.TrimSpace(n.says("key")))
}

// served is a running postern serve.
type served struct {
	t      *testing.T
	cmd    *exec.Cmd
	in     io.WriteCloser
	stdout io.ReadCloser
	out    *bufio.Reader
	stderr bytes.Buffer
}

func (n *newcomer) serve(args ...string) *served {
	n.t.Helper()
	s := &served{t: n.t, cmd: n.start(n.postern, append([]string{"serve"}, args...)...)}
	s.cmd.Stderr = &s.stderr
	var inErr, outErr error
	s.in, inErr = s.cmd.StdinPipe()
	s.stdout, outErr = s.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, s.cmd.Start()); err != nil {
		n.t.Fatal(err)
	}
	s.out = bufio.NewReader(s.stdout)
	return s
}

// serveTestServer allows every tool of hack/testserver.
func (n *newcomer) serveTestServer(flags ...string) *served {
	return n.serve(append(flags, "--allow-tool", "*", "--", testkit.Binary(n.t, "hack/testserver"))...)
}

func (s *served) send(id int, tool, arguments string) error {
	_, err := fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, tool, arguments)
	return err
}

func (s *served) call(tool, arguments, want string) {
	s.t.Helper()
	_ = s.send(1, tool, arguments) // a failure shows as a missing reply
	s.expect(want)
}

func (s *served) expect(want string) {
	s.t.Helper()
	if line, _ := s.out.ReadString('\n'); !strings.Contains(line, want) {
		s.t.Fatalf("got %q, want %s; exit status %d\n%s", line, want, s.finish(), &s.stderr)
	}
}

// finish closes stdin and returns the exit status.
func (s *served) finish() int {
	s.in.Close()
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}
