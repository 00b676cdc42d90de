package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"postern/internal/testkit"
)

// inTerminal runs postern on a new terminal, types keys ahead, and returns what it showed.
func (n *newcomer) inTerminal(keys string, args ...string) string {
	n.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		testkit.Missing(n.t, "no terminals: "+err.Error())
	}
	defer screen.Close()
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0) != nil {
		n.t.Fatal("cannot set up a terminal")
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		n.t.Fatal(err)
	}
	cmd := n.start(n.postern, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	if _, err := screen.WriteString(keys); err != nil || cmd.Start() != nil {
		n.t.Fatal("cannot start postern")
	}
	terminal.Close()
	shown, _ := io.ReadAll(screen) // it ends with an error, once postern has
	_ = cmd.Wait()
	return string(shown)
}

func TestInitWalksThroughServers(t *testing.T) {
	n := arrive(t)
	notes, config := testkit.TempDir(t), filepath.Join(n.home, ".claude.json")
	const tools = `[{"name":"look","annotations":{"readOnlyHint":true}},{"name":"change"},{"name":"erase"}]`
	original := fmt.Sprintf(`{"mcpServers": {"declined": {"command": "a"}, "broken": {"command": "no-such-server"}, `+
		`"notes": {"command": %q, "args": ["-tools", %q, "-instructions", %q]}}}`, testkit.Binary(t, "hack/testserver"), tools, notes)
	if err := os.WriteFile(config, []byte(original), 0o644); err != nil {
		t.Fatal(err)
	}
	expect := func(shown, flags string) {
		t.Helper()
		if text, _ := os.ReadFile(config); strings.Count(string(text), `"serve"`) != 1 || !strings.Contains(string(text), flags) {
			t.Fatalf("want %s in\n%s\nafter\n%s", flags, text, shown)
		}
	}
	shown := n.inTerminal("n\ny\n\nask 2\n\n", "init")
	expect(shown, fmt.Sprintf(`"--name", "notes", "--allow-tool", "look", "--ask-tool", "change", "--allow-read", %q, "--", `, notes))
	if !strings.Contains(shown, "1 [x] look") || !strings.Contains(shown, "broken is left as it is") ||
		!strings.Contains(shown, "postern register --config "+config+" --server broken --scope user") {
		t.Errorf("it showed\n%s", shown)
	}

	// Registering it again starts from what it has, and the end of input changes nothing.
	expect(n.inTerminal("3\n\x04", "register", "--config", config, "--server", "notes"), `"look", "--ask-tool"`)
	expect(n.inTerminal("1 3\n\n", "register", "--config", config, "--server", "notes"), `"notes", "--allow-tool", "erase", "--ask-tool", "change", "--allow-read"`)
}

func TestServerThatNeedsAPathToStartIsOfferedIt(t *testing.T) {
	n := arrive(t)
	data, config := testkit.TempDir(t), filepath.Join(n.home, "servers.json")
	original := fmt.Sprintf(`{"mcpServers": {"db": {"command": %q, "args": ["-trace", %q]}}}`, testkit.Binary(t, "hack/testserver"), data+"/new.db")
	if err := os.WriteFile(config, []byte(original), 0o644); err != nil {
		t.Fatal(err)
	}
	shown := n.inTerminal("2\n\n1\n\n", "register", "--config", config, "--server", "db")
	if text, _ := os.ReadFile(config); !strings.Contains(string(text), fmt.Sprintf(`"--allow-tool", "echo", "--allow-write", %q, "--"`, data)) {
		t.Errorf("the config is\n%s\nafter\n%s", text, shown)
	}
}
