package register

import (
	"errors"
	"fmt"

	"postern/internal/jsonedit"
)

var errLayout = errors.New("an entry is laid out in a way that Postern cannot rewrite and restore exactly; give each of its keys a line of its own")

// A plan collects the edits of many entries, all worked out on one text, so that
// a file is parsed a fixed number of times however many entries change.
type plan struct {
	*Config
	edits []edit
}

func (p *plan) do(edits ...edit) { p.edits = append(p.edits, edits...) }

// spelling returns a value exactly as the file has it.
func (c *Config) spelling(n *node) string { return string(c.text[n.Start:n.End]) }

// rewrite lets change plan an edit for the entries at the given indexes, and
// returns the config that results.
func (c *Config) rewrite(indexes []int, change func(p *plan, index int) error) (*Config, error) {
	if len(indexes) == 0 {
		return c, nil
	}
	p := &plan{Config: c}
	for _, index := range indexes {
		if err := change(p, index); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Entries[index].Label(), err)
		}
	}
	text, err := jsonedit.Apply(c.text, p.edits...)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errLayout, err)
	}
	changed, err := c.with(text)
	if err != nil || len(changed.Entries) != len(c.Entries) {
		return nil, errLayout
	}
	return changed, nil
}

// entryText returns the bytes that hold an entry.
func (c *Config) entryText(index int) []byte {
	at := c.syntax.extent(c.Entries[index].shape.entry)
	return c.text[at.start:at.end]
}
