package lock

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"postern/internal/state"
)

func TestARelativePinGoesBeforeAnAbsoluteOne(t *testing.T) {
	project, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	file, lock := filepath.Join(project, "CLAUDE.md"), filepath.Join(project, "ci", "postern.lock")
	must(t, os.Mkdir(filepath.Dir(lock), 0o700))
	must(t, os.WriteFile(lock, fmt.Appendf(nil, `{"version":1,"servers":{},"files":{"../CLAUDE.md":"%x",%q:"%x"}}`,
		sha256.Sum256([]byte("new")), filepath.ToSlash(file), sha256.Sum256([]byte("old"))), 0o600))
	store, err := At(state.Dir(t.TempDir()), lock)
	must(t, err)
	for text, want := range map[string]int{"new": 0, "old": 1} {
		must(t, os.WriteFile(file, []byte(text), 0o600))
		review, err := store.CompareFiles(project)
		must(t, err)
		if len(review.Changes) != want {
			t.Errorf("the %s text: got %+v, want %d changes", text, review.Changes, want)
		}
	}
}
