package lock

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// saveAfter lets the instructions and all pages of a first listing share one
// write. A whole listing, a call and Close each save at once.
const saveAfter = 250 * time.Millisecond

// refresh brings g.pins up to date with the file.
func (g *Guard) refresh() error {
	if !g.file.Refresh() {
		return g.err
	}
	doc := new(document)
	if g.err = decode(&g.file, doc, &doc.Version); g.err != nil {
		return g.err
	}
	stored, err := g.store.pinsOf(doc, g.server)
	if g.err = err; err != nil {
		return err
	}
	if g.pins != nil && doc.Servers[g.server] == nil {
		// Removing the pins takes effect with the next session. In this one it
		// would accept whatever the server has become.
		g.dropped.adopt(*g.pins)
	}
	stored.adopt(g.unsaved)
	if doc.Servers[g.server] == nil {
		stored.adopt(g.dropped)
	}
	g.pins, g.pinNames = stored, nil
	return nil
}

// adopt takes from other what p lacks, and reports whether there was any. A pin
// is never replaced this way: of two brokers, the first to save wins.
func (p *pins) adopt(other pins) (changed bool) {
	if other.Listed && !p.Listed {
		p.Listed, changed = true, true
	}
	if other.Instructions != nil && p.Instructions == nil {
		p.Instructions, changed = other.Instructions, true
	}
	for name, definition := range other.Tools {
		if p.Tools == nil {
			p.Tools = map[string]jsontext.Value{}
		}
		if p.Tools[name] == nil {
			p.Tools[name], changed = definition, true
		}
	}
	return changed
}

// pin takes effect at once, and reaches the file soon.
func (g *Guard) pin(more pins) {
	g.pins.adopt(more)
	g.unsaved.adopt(more)
	if g.saver == nil {
		g.saver = time.AfterFunc(saveAfter, func() {
			if err := g.Close(); err != nil {
				g.warn("cannot pin: %v", err)
			}
		})
	}
}

func (g *Guard) endFirstUse() error {
	if !g.pins.Listed {
		g.pins.Listed, g.unsaved.Listed = true, true
	}
	return g.save()
}

func (g *Guard) save() error {
	if !g.unsaved.Listed && g.unsaved.Instructions == nil && g.unsaved.Tools == nil {
		return nil
	}
	if g.saver != nil {
		g.saver.Stop()
		g.saver = nil
	}
	err := g.store.updatePins(g.server, func(p *pins) error {
		if !p.adopt(g.unsaved) {
			return errUnchanged
		}
		return nil
	})
	if err != nil {
		return err
	}
	g.unsaved = pins{}
	return g.refresh()
}

// Close saves the pins that are not yet in the file.
func (g *Guard) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.save()
}
