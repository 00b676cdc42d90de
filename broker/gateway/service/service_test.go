//go:build unix

package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnitKeepsArgumentsAsText(t *testing.T) {
	unit, err := Unit([]string{"/bin/x", `--audience=a b"%h$HOME\`})
	if want := `ExecStart="/bin/x" "--audience=a b\"%%h$$HOME\\"` + "\nUser=" + Name + "\n"; err != nil || !strings.Contains(unit, want) {
		t.Errorf("%v\n%s", err, unit)
	}
	if _, err := Unit([]string{"/bin/x", "a\nUser=root"}); err == nil {
		t.Error("a line break was accepted")
	}
}

func TestProtected(t *testing.T) {
	dir := t.TempDir()
	own, link := filepath.Join(dir, "own"), filepath.Join(dir, "link")
	if os.Chmod(dir, 0o777) != nil || os.WriteFile(own, nil, 0o555) != nil || os.Symlink("/usr/bin/env", link) != nil {
		t.Fatal("cannot set up")
	}
	if _, err := Protected(own); err == nil {
		t.Error("a file in a writable folder counts as protected")
	}
	if path, err := Protected(link); err != nil || strings.HasPrefix(path, dir) {
		t.Errorf("a link to a system file gave %q, %v", path, err)
	}
}
