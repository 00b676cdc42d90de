package lock

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/policy/internal/watch"
)

// sightings are what brokers last saw of one server, where that is not what is
// pinned. They are only ever shown; no verdict rests on them.
type sightings struct {
	Version      int                       `json:"version"`
	Server       string                    `json:"server"`
	Instructions jsontext.Value            `json:"instructions,omitzero"`
	Tools        map[string]jsontext.Value `json:"tools"` // removedTool if the server no longer lists it
}

const removedTool = "null"

func (s Store) sightingsDir() string { return s.state.Path("seen", state.FileName(s.resolved())) }

func (s Store) sightingsPath(server string) string {
	return filepath.Join(s.sightingsDir(), state.FileName(server)+".json")
}

func readSightings(path string) (*sightings, error) {
	file := watch.File{Path: path, Limit: maxFileSize}
	file.Refresh()
	seen := &sightings{Tools: map[string]jsontext.Value{}}
	if err := decode(&file, seen, &seen.Version); err != nil {
		return nil, err
	}
	for name, definition := range seen.Tools {
		if err := definition.Compact(lenient()); err != nil {
			return nil, err
		}
		seen.Tools[name] = definition
	}
	return seen, nil
}

// report is news from one look at a server. A nil tool matches its pin again.
type report struct {
	tools        map[string]jsontext.Value
	instructions jsontext.Value
	settled      bool            // the instructions match their pin again
	listed       map[string]bool // if not nil, the other tools are gone
	approved     []Change        // these are pinned now; a later sighting of the same thing stays
}

// apply reports whether it changed seen.
func (r report) apply(seen *sightings) bool {
	tools, instructions := maps.Clone(seen.Tools), seen.Instructions
	if r.listed != nil {
		maps.DeleteFunc(seen.Tools, func(name string, _ jsontext.Value) bool { return !r.listed[name] })
	}
	for name, definition := range r.tools {
		if seen.Tools[name] = definition; definition == nil {
			delete(seen.Tools, name)
		}
	}
	for _, c := range r.approved {
		switch tool := seen.Tools[c.Name]; {
		case c.Subject == Instructions && same(seen.Instructions, c.New):
			seen.Instructions = nil
		case c.Subject == Tool && (same(tool, c.New) || c.New == nil && string(tool) == removedTool):
			delete(seen.Tools, c.Name)
		}
	}
	if r.instructions != nil || r.settled {
		seen.Instructions = r.instructions
	}
	return !bytes.Equal(instructions, seen.Instructions) ||
		!maps.EqualFunc(tools, seen.Tools, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) })
}

// record merges a report into the server's sightings. The usual case, no
// sightings and no news, costs one stat.
func (s Store) record(server string, r report) error {
	path := s.sightingsPath(server)
	if seen, err := readSightings(path); err != nil || !r.apply(seen) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return exclusively(filepath.Dir(path), func() error {
		seen, err := readSightings(path)
		if err != nil {
			return err
		}
		if r.apply(seen); len(seen.Tools) > 0 || seen.Instructions != nil {
			seen.Version, seen.Server = formatVersion, server
			return write(path, seen, 0o600)
		}
		return atomicfile.Remove(path)
	})
}
