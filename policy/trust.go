package policy

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/policy/internal/watch"
)

// trustPath is where the pin of a project's file is kept. Trust belongs to a
// place as well as a content, since relative paths mean other things elsewhere.
func trustPath(dir state.Dir, file string) string {
	if folder, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		file = filepath.Join(folder, filepath.Base(file))
	}
	return dir.Path("trusted", state.FileName(file))
}

// trustRecord is the content of a pin. Any other content, a later version
// included, leaves the file untrusted.
func trustRecord(l *layer) string {
	return fmt.Sprintf("postern trust 1\nsha256 %x\n", sha256.Sum256(l.text))
}

// Trust pins the present content of a project's policy file, an absolute path,
// so that it may loosen too. It returns the settings that are now trusted.
func Trust(dir state.Dir, file string) ([]Setting, error) {
	f := watch.File{Path: file, Limit: maxFileSize}
	if f.Refresh(); f.Missing() {
		return nil, fmt.Errorf("there is no %s to trust; 'postern policy use TEMPLATE --project' makes one", file)
	} else if f.Err != nil {
		return nil, f.Err
	}
	l, err := parseLayer(file, f.Data, filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	path := trustPath(dir, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return l.describe(), atomicfile.Replace(path, []byte(trustRecord(l)), 0o600)
}

// Distrust removes the pin of a project's policy file, if it has one.
func Distrust(dir state.Dir, file string) error {
	return atomicfile.Remove(trustPath(dir, file))
}
