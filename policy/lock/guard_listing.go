package lock

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
	"postern/policy"
)

// Listed is one tool of a page.
type Listed struct {
	Name        string
	Sent, Shown []byte // Shown is what the client may see: Sent, the pinned definition, or nil
}

// Page takes one page of tools/list. It leaves out a definition that cannot be pinned.
func (g *Guard) Page(definitions [][]byte) ([]Listed, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refresh(); err != nil {
		return nil, err
	}
	if !g.paged {
		g.paged, g.firstUse = true, !g.pins.Listed
	}
	tools := make([]Listed, 0, len(definitions))
	news := report{tools: make(map[string]jsontext.Value, len(definitions))}
	var problem error
	for _, definition := range definitions {
		name, compact, err := g.identify(definition)
		if _, repeated := news.tools[name]; err == nil && repeated {
			err = errors.New("its name is listed twice")
		}
		if err != nil {
			problem = err
			continue
		}
		o, fresh, err := g.offer(name, compact)
		if err != nil {
			return nil, err
		}
		if g.accepts(name, o) {
			tools, news.tools[name] = append(tools, Listed{name, definition, definition}), nil
			continue
		}
		tools, news.tools[name] = append(tools, Listed{name, definition, g.pins.Tools[name]}), o.definition
		if fresh {
			g.warn("%s %s", g.refusal(name, o).Reason, g.remedy())
		}
	}
	if problem != nil {
		g.warn("%s left out, the last because %v", termtext.Plural(len(definitions)-len(tools), "tool"), problem)
	}
	return tools, g.store.record(g.server, news)
}

// identify is [parseTool], which it spares a definition that is byte for byte a pin.
func (g *Guard) identify(definition []byte) (name string, compact jsontext.Value, err error) {
	if g.pinNames == nil {
		g.pinNames = make(map[uint64]string, len(g.pins.Tools))
		for name, pinned := range g.pins.Tools {
			g.pinNames[maphash.Bytes(g.seed, pinned)] = name
		}
	}
	if name, known := g.pinNames[maphash.Bytes(g.seed, definition)]; known && bytes.Equal(g.pins.Tools[name], definition) {
		return name, g.pins.Tools[name], nil
	}
	return parseTool(definition)
}

// offer notes a listed tool, and reports whether it differs from the last time.
func (g *Guard) offer(name string, definition jsontext.Value) (o *offer, fresh bool, err error) {
	size, count := g.offeredSize+len(definition), len(g.offered)+1
	if o = g.offered[name]; o != nil {
		if bytes.Equal(o.definition, definition) {
			return o, false, nil
		}
		size, count = size-len(o.definition), count-1
	}
	if count > maxTools || size > maxServerSize {
		return nil, false, fmt.Errorf("the server lists more than the limit of %d tools or %d MiB", maxTools, maxServerSize>>20)
	}
	o = &offer{definition: definition, scan: sync.OnceValue(func() string { return newFinding(nil, definition) })}
	g.offered[name], g.offeredSize = o, size
	return o, true, nil
}

// accepts reports whether an offer is what is pinned, after pinning it if it
// is new and may be.
func (g *Guard) accepts(name string, o *offer) bool {
	pinned := g.pins.Tools[name]
	if pinned == nil {
		if !g.firstUse && (g.options.OnNew == nil || g.options.OnNew() == policy.HoldNew) || o.scan() != "" {
			return false
		}
		g.pin(pins{Tools: map[string]jsontext.Value{name: o.definition}})
		return true
	}
	if len(o.comparedTo) == 0 || &o.comparedTo[0] != &pinned[0] {
		o.comparedTo, o.matches = pinned, same(pinned, o.definition)
	}
	return o.matches
}

// Complete takes the names of a whole listing, after its last page. It ends
// first use, saves the pins, and notes which tools are gone.
func (g *Guard) Complete(names []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refresh(); err != nil {
		return err
	}
	news := report{tools: map[string]jsontext.Value{}, listed: make(map[string]bool, len(names))}
	for _, name := range names {
		news.listed[name] = true
	}
	for name, o := range g.offered {
		if !news.listed[name] {
			g.offeredSize -= len(o.definition)
			delete(g.offered, name)
		}
	}
	for name := range g.pins.Tools {
		if !news.listed[name] {
			news.tools[name] = jsontext.Value(removedTool)
		}
	}
	g.paged, g.firstUse = true, false
	if err := g.endFirstUse(); err != nil {
		return err
	}
	return g.store.record(g.server, news)
}
