package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeEndsAlthoughTheServerDoesNotRead(t *testing.T) {
	frame := `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":"` + strings.Repeat("x", 2<<20) + "\"}}\n"
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(frame), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	for name, stdin := range map[string]io.Reader{"pipe": strings.NewReader(frame), "file": file} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := arrive(t)
			cmd := n.start(n.postern, "serve", "--grace", "100ms", "--", "sleep", "600")
			cmd.Stdin = stdin
			if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), `"id":1,"error"`) {
				t.Errorf("%v: %s", cmd.ProcessState, out)
			}
		})
	}
}
