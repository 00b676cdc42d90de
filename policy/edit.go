package policy

import (
	"os"
	"path/filepath"
	"slices"

	"postern/internal/jsonedit"
	"postern/internal/state"
)

// Edit changes the text of a policy file, which is created if missing. A file
// that is not a valid policy, before or after, is left as it is. The old content
// is copied into the state folder.
func Edit(dir state.Dir, file string, change func(text []byte) ([]byte, error)) error {
	f, err := jsonedit.OpenOrNew(file)
	if err != nil {
		return err
	}
	if _, err := parseLayer(file, f.Text, ""); err != nil {
		return err
	}
	text, err := change(f.Text)
	if err != nil || slices.Equal(text, f.Text) {
		return err
	}
	_, err = save(dir, f, text)
	return err
}

// save never writes a policy that would not load.
func save(dir state.Dir, f *jsonedit.File, text []byte) (backup string, err error) {
	if _, err := parseLayer(f.Path, text, ""); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return "", err
	}
	return f.Save(text, dir)
}
