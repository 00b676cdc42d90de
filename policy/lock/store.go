// Package lock pins what a server tells the model, so that it cannot change
// behind the user's back.
//
// The lock file holds only what was accepted, and is fit to commit. What a
// broker saw instead is kept apart, in the state folder, where neither the model
// nor a repository gets it; that is what a diff shows and an approval accepts.
package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"postern/internal/atomicfile"
	"postern/internal/jsonedit"
	"postern/internal/state"
	"postern/internal/textfile"
	"postern/internal/userpath"
	"postern/policy/internal/watch"
)

const (
	formatVersion = 1
	maxFileSize   = 256 << 20
	// maxServerSize keeps one server from filling the file that all share.
	maxServerSize = 32 << 20
)

// Store is a lock file and the unapproved changes that belong to it.
type Store struct {
	path  string
	state state.Dir
}

// At returns the store of a lock file, which need not exist. An empty path is
// the default one of the state folder.
func At(dir state.Dir, path string) (Store, error) {
	if path == "" {
		path = dir.Lock()
	}
	path, err := userpath.Expand(path, "")
	return Store{path, dir}, err
}

// Path is the lock file's.
func (s Store) Path() string { return s.path }

// resolved is the same for every spelling of the path.
func (s Store) resolved() string {
	if path, err := filepath.EvalSymlinks(s.path); err == nil {
		return path
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(s.path)); err == nil {
		return filepath.Join(folder, filepath.Base(s.path))
	}
	return s.path
}

// document is the lock file. A server stays undecoded until it is needed.
type document struct {
	Version int                       `json:"version"`
	Servers map[string]jsontext.Value `json:"servers"`
	Files   map[string]string         `json:"files,omitzero"` // path → SHA-256; nil until files are pinned
}

// pins are what was accepted from one server. Values are compact JSON.
type pins struct {
	Listed       bool                      `json:"listed"`                // first use is over
	Instructions jsontext.Value            `json:"instructions,omitzero"` // "" if it has none; absent until seen
	Tools        map[string]jsontext.Value `json:"tools"`
}

// lenient lets half a surrogate pair through, as the broker does.
func lenient() jsontext.Options { return jsontext.AllowInvalidUTF8(true) }

// decode reads a versioned file of this package. A missing one leaves into as it is.
// version points at its version field.
func decode[T document | sightings](file *watch.File, into *T, version *int) error {
	if file.Missing() {
		return nil
	}
	if file.Err != nil {
		return fmt.Errorf("cannot read the lock: %w", file.Err)
	}
	text, err := textfile.Decode(file.Data)
	if err != nil {
		return err
	}
	var header struct {
		Version int `json:"version"`
	}
	err = json.Unmarshal(text, into, lenient(), json.RejectUnknownMembers(true))
	switch {
	case err == nil && *version == formatVersion:
		return nil
	case json.Unmarshal(text, &header, lenient()) == nil && header.Version > formatVersion:
		return fmt.Errorf("%s has version %d, which needs a newer Postern", file.Path, header.Version)
	}
	return damaged(file.Path, text, err)
}

// damaged never quotes the file: the message may reach the model.
func damaged(path string, text []byte, err error) error {
	where := ""
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		where = fmt.Sprintf(" at line %d", jsonedit.ErrorAt(text, int(syntax.ByteOffset), "").Line)
	}
	return fmt.Errorf("%s is damaged%s; restore it, or remove it to pin everything anew", path, where)
}

func (s Store) read() (*document, error) {
	file := watch.File{Path: s.path, Limit: maxFileSize}
	file.Refresh()
	doc := new(document)
	return doc, decode(&file, doc, &doc.Version)
}

func (s Store) pinsOf(doc *document, server string) (*pins, error) {
	p := new(pins)
	if raw := doc.Servers[server]; raw != nil {
		checked := jsontext.AllowDuplicateNames(true) // decode has refused them
		raw, err := compacted(raw, checked)
		if err != nil || json.Unmarshal(raw, p, lenient(), checked, json.RejectUnknownMembers(true)) != nil ||
			p.Instructions != nil && p.Instructions.Kind() != '"' {
			return nil, damaged(s.path, nil, nil)
		}
	}
	for _, definition := range p.Tools {
		if definition.Kind() != '{' {
			return nil, damaged(s.path, nil, nil)
		}
	}
	if p.Tools == nil {
		p.Tools = map[string]jsontext.Value{}
	}
	return p, nil
}

// update changes the lock file while no other process does.
func (s Store) update(change func(*document) error) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	return exclusively(filepath.Dir(s.resolved()), func() error {
		doc, err := s.read()
		if err != nil {
			return err
		}
		if doc.Version = formatVersion; doc.Servers == nil {
			doc.Servers = map[string]jsontext.Value{}
		}
		switch err := change(doc); {
		case errors.Is(err, errUnchanged):
			return nil
		case err != nil:
			return err
		}
		return write(s.path, doc, 0o644)
	})
}

// errUnchanged, from a change, spares the write.
var errUnchanged = errors.New("unchanged")

// updatePins is update for one server.
func (s Store) updatePins(server string, change func(*pins) error) error {
	return s.update(func(doc *document) error {
		p, err := s.pinsOf(doc, server)
		if err != nil {
			return err
		}
		if err := change(p); err != nil {
			return err
		}
		if doc.Servers[server], err = encode(p); err == nil && len(doc.Servers[server]) > maxServerSize {
			return fmt.Errorf("the server's definitions are larger than the limit of %d MiB", maxServerSize>>20)
		}
		return err
	})
}

// encode gives sorted, indented JSON, which makes small diffs in version
// control. Definitions keep their own key order and spelling.
func encode[T document | pins | sightings](content *T) ([]byte, error) {
	return json.Marshal(content, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.PreserveRawStrings(true), lenient())
}

func write[T document | sightings](path string, content *T, perm os.FileMode) error {
	data, err := encode(content)
	if err != nil {
		return err
	}
	if len(data) >= maxFileSize {
		return fmt.Errorf("%s would pass the limit of %d MiB", path, maxFileSize>>20)
	}
	return atomicfile.Replace(path, append(data, '\n'), perm)
}

// exclusively runs work under a lock on a folder. Files in it are replaced, so
// they cannot carry the lock, and a file of its own would litter a repository.
func exclusively(folder string, work func() error) error {
	mutex := flock.New(folder, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // it cannot lock a folder
		mutex = flock.New(filepath.Join(folder, ".postern.mutex"))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	if _, err := mutex.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s for writing: %w", folder, err)
	}
	defer mutex.Close()
	return work()
}
