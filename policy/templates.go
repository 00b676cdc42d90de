package policy

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"postern/internal/jsonedit"
	"postern/internal/state"
)

//go:embed templates/*.jsonc
var templateFiles embed.FS

// Template is a ready-made policy file.
type Template struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Text    string `json:"text"`
}

// Templates returns all templates, by name.
func Templates() []Template {
	var templates []Template
	files, _ := templateFiles.ReadDir("templates") // embedded, so it cannot fail
	for _, file := range files {
		text, _ := templateFiles.ReadFile("templates/" + file.Name())
		summary, _, _ := strings.Cut(strings.TrimPrefix(string(text), "// "), "\n")
		templates = append(templates, Template{strings.TrimSuffix(file.Name(), ".jsonc"), strings.TrimSpace(summary), string(text)})
	}
	return templates
}

// Use writes the template to a policy file. The file's "servers" are kept, so
// that no server loses its grants. If it holds anything else of the user's own,
// the error is [fs.ErrExist] unless force is set. backup names a copy of the old file.
func (t Template) Use(dir state.Dir, file string, force bool) (backup string, err error) {
	f, err := jsonedit.OpenOrNew(file)
	if err != nil {
		return "", err
	}
	root, err := jsonedit.Parse(f.Text)
	if !force && (err != nil || !replaceable(f.Text, root)) {
		return "", fmt.Errorf("%s has settings of your own: %w", file, fs.ErrExist)
	}
	text := []byte(t.Text)
	if servers := root.Get("servers"); servers != nil {
		if text, err = jsonedit.Set(text, []string{"servers"}, compact(f.Text[servers.Start:servers.End])); err != nil {
			return "", err
		}
	}
	backup, err = save(dir, f, text)
	if fault, ok := errors.AsType[*FileError](err); ok {
		err = fmt.Errorf(`mend "servers" in %s first: %s`, file, fault.Problem)
	}
	return backup, err
}

// replaceable reports whether a file, but for its grants, is empty or a template.
func replaceable(text []byte, root node) bool {
	settings := func(text []byte, root node) (all string) {
		for _, m := range root.Members() {
			if m.Key != "servers" && m.Key != "version" && m.Key != "$schema" {
				all += m.Key + string(compact(text[m.Start:m.End]))
			}
		}
		return all
	}
	own := settings(text, root)
	for _, t := range Templates() {
		if root, _ := jsonedit.Parse([]byte(t.Text)); own == settings([]byte(t.Text), root) {
			return true
		}
	}
	return own == ""
}
