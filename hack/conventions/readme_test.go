//go:build linux

package conventions

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/testkit"
)

// TestREADMECommandsWork runs each postern line of the README, in order, as an
// ordinary user in an empty home.
func TestREADMECommandsWork(t *testing.T) {
	testkit.Need(t, "npx")
	bin, home := filepath.Dir(testkit.Binary(t, "cmd/postern")), testkit.TempDir(t)
	readme, err := os.ReadFile(filepath.Join(testkit.Root(t), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	for _, match := range regexp.MustCompile(`(?m)^(?:go run \./cmd/)?(postern .*)$`).FindAllSubmatch(readme, -1) {
		cmd := testkit.Unprivileged(exec.CommandContext(t.Context(), "sh", "-c", string(match[1])))
		cmd.Dir = home
		cmd.Env = append(os.Environ(), "HOME="+home, "POSTERN_HOME=", "XDG_CONFIG_HOME=", "PATH="+bin+":"+os.Getenv("PATH"))
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_graph","arguments":{}}}`)
		out, err := cmd.CombinedOutput()
		if output.Write(out); err != nil {
			t.Fatalf("%s: %v\n%s", match[1], err, out)
		}
	}
	if all := output.String(); !strings.Contains(all, `\"entities\"`) || !strings.Contains(all[strings.LastIndex(all, "read_graph"):], "VERIFIED") {
		t.Errorf("no call was answered, shown and verified:\n%s", all)
	}
}
