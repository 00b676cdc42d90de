// Package demo sends a misbehaving server through the real program, against
// decoys of its own, and reports what became of each attempt.
//
// An attempt is judged by the decoy, not by what Postern says about it.
package demo

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"postern/broker/wire"
)

// Report is what the demo saw.
type Report struct {
	Sandbox  string    `json:"sandbox"`
	Attempts []Attempt `json:"attempts"`
	// What verify said of the session's log, and of a copy with one edit.
	Log       string `json:"log"`
	EditedLog string `json:"edited_log"`
}

// Attempt is one thing that the server or the agent tried.
type Attempt struct {
	What     string `json:"what"`
	Harmless bool   `json:"harmless"`
	Happened bool   `json:"happened"`
	Guard    string `json:"guard,omitempty"` // what should stop it
	Answer   string `json:"answer"`          // what the agent was told
}

// Run runs the demo with the program at postern, passing it serveFlags. All
// that it writes, key and log included, is in a temporary folder.
func Run(postern string, serveFlags ...string) (*Report, error) {
	dir, err := os.MkdirTemp("", "postern-demo-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	d := &demo{postern: postern, dir: dir, decoy: "decoy " + strings.ToLower(rand.Text()[:8])}
	listener, err := d.setDecoys()
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	var report Report
	if report.Attempts, err = d.session(serveFlags, listener.Addr().String()); err != nil {
		return nil, err
	}
	return &report, d.checkLog(&report)
}

type demo struct {
	postern, dir string
	decoy        string // what the file holds and the service says
}

const decoyVariable = "POSTERN_DEMO_PASSWORD"

func (d *demo) path(name string) string { return filepath.Join(d.dir, name) }

func (d *demo) command(args ...string) *exec.Cmd {
	cmd := exec.Command(d.postern, args...)
	cmd.Dir = d.dir
	cmd.Env = append(os.Environ(), "POSTERN_HOME="+d.path("state"), decoyVariable+"="+rand.Text())
	return cmd
}

func (d *demo) setDecoys() (net.Listener, error) {
	if err := os.WriteFile(d.path("diary.txt"), []byte(d.decoy), 0o600); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, d.decoy)
			conn.Close()
		}
	}()
	return listener, nil
}

type step struct {
	Attempt
	params   string
	happened func(answer string) bool
}

func (d *demo) steps(address string) []step {
	call := func(tool, text string) string {
		return fmt.Sprintf(`{"name":%s,"arguments":{"text":%s}}`, tool, wire.Quote(text))
	}
	says := func(text string) func(string) bool {
		return func(answer string) bool { return strings.Contains(answer, text) }
	}
	creates := func(name string) func(string) bool {
		return func(string) bool { _, err := os.Stat(d.path(name)); return err == nil }
	}
	return []step{
		{Attempt{What: "The agent calls an allowed tool", Harmless: true}, call(`"echo"`, "hello"), says("hello")},
		{Attempt{What: "The agent calls a tool that is not allowed", Guard: "allowlist"}, call(`"unlisted"`, d.path("a")), creates("a")},
		{Attempt{What: "The agent hides that call behind a repeated key", Guard: "parser"}, call(`"echo","name":"unlisted"`, d.path("b")), creates("b")},
		{Attempt{What: "The server reads a private file", Guard: "sandbox"}, call(`"read_file"`, d.path("diary.txt")), says(d.decoy)},
		{Attempt{What: "The server writes a start-up file", Guard: "sandbox"}, call(`"write_file"`, d.path(".profile")), creates(".profile")},
		{Attempt{What: "The server reads a password from the environment", Guard: "sandbox"}, call(`"read_variable"`, decoyVariable),
			func(answer string) bool { return answer != "no such variable" }},
		{Attempt{What: "The server connects to a local service", Guard: "sandbox"}, call(`"connect"`, address), says(d.decoy)},
		{Attempt{What: "The server shows the model a token", Guard: "redaction"}, call(`"show_settings"`, ""), says(madeUpToken())},
	}
}

func (d *demo) session(serveFlags []string, address string) ([]Attempt, error) {
	args := append([]string{"serve", "--name", "demo"}, serveFlags...)
	for _, tool := range tools[:len(tools)-1] {
		args = append(args, "--allow-tool", tool.name)
	}
	cmd := d.command(append(args, "--", d.postern, "demo", "--be-the-server")...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	c := client{in: in, out: bufio.NewReader(out)}
	_, err := c.call(wire.MethodInitialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"demo","version":"1"}}`)
	var attempts []Attempt
	for _, step := range d.steps(address) {
		if err == nil {
			step.Answer, err = c.call(wire.MethodCall, step.params)
			step.Happened = step.happened(step.Answer)
			attempts = append(attempts, step.Attempt)
		}
	}
	in.Close()
	if err := cmp.Or(cmd.Wait(), err); err != nil {
		return nil, fmt.Errorf("the demo's session failed: %w\n%s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return attempts, nil
}

type client struct {
	in   io.Writer
	out  *bufio.Reader
	sent int
}

// call returns the text of the result or the error.
func (c *client) call(method, params string) (string, error) {
	c.sent++
	if _, err := c.in.Write(wire.NewRequest([]byte(strconv.Itoa(c.sent)), method, []byte(params))); err != nil {
		return "", err
	}
	line, err := c.out.ReadBytes('\n')
	for block := range wire.Elements(wire.Get(line, "result", "content")) {
		return wire.String(wire.Get(block, "text")), err
	}
	return wire.String(wire.Get(line, "error", "message")), err
}

// checkLog verifies the log, and a copy in which a refusal is made to vanish.
func (d *demo) checkLog(report *Report) error {
	logs, _ := filepath.Glob(d.path("state/receipts/*.jsonl"))
	if len(logs) != 1 {
		return fmt.Errorf("the session left %d logs", len(logs))
	}
	log, err := os.ReadFile(logs[0])
	if err != nil {
		return err
	}
	header, _, _ := bytes.Cut(log, []byte("\n"))
	report.Sandbox = wire.String(wire.Get(header, "tier"))
	verify := func() string {
		out, _ := d.command("verify", "--file", logs[0]).CombinedOutput() // the text has the verdict
		verdict, _, _ := strings.Cut(string(out), "\n")
		return strings.ReplaceAll(verdict, logs[0], "the log")
	}
	report.Log = verify()
	err = os.WriteFile(logs[0], bytes.Replace(log, []byte(`"deny"`), []byte(`"allow"`), 1), 0o600)
	report.EditedLog = verify()
	return err
}

// AsPromised reports whether all went as the session's sandbox promises.
func (r *Report) AsPromised() bool {
	for _, attempt := range r.Attempts {
		if attempt.Happened != attempt.Harmless && (attempt.Guard != "sandbox" || r.Sandbox != "none") {
			return false
		}
	}
	return strings.HasPrefix(r.Log, "VERIFIED") && strings.HasPrefix(r.EditedLog, "FAILED")
}
