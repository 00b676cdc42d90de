package broker

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/broker/wire"
	"postern/policy"
	"postern/policy/lock"
)

// catalog is what the session knows of the server's tools. Every page of every
// listing goes past the lock, whether the client asked for it or Postern did.
type catalog struct {
	names    map[string]bool // of the last whole listing; nil if there is none
	failure  error           // why there is none
	checked  time.Time       // zero once the server has announced a change
	epoch    int             // counts those announcements
	pages    int             // counts the pages that the lock has seen
	paging   *listing        // the client's listing that has more pages
	watching bool            // for approvals of tools that the client was not shown

	// While Postern lists the tools itself, the client's messages wait in order.
	fetching bool
	held     []*inbound
	heldSize int
	room     sync.Cond
}

// listing is a walk through the pages of tools/list.
type listing struct {
	names  []string
	epoch  int
	cursor wire.Key // of the next page
	pages  wire.Pages
	whole  bool
}

const maxTools = 100_000

func (c *catalog) invalidate() { c.checked, c.epoch = time.Time{}, c.epoch+1 }

// resume returns the listing that a request with this cursor is part of, or
// nil if its first pages are not known.
func (c *catalog) resume(cursor []byte) *listing {
	switch {
	case cursor == nil:
		return &listing{epoch: c.epoch}
	case c.paging != nil && c.paging.cursor == wire.KeyOf(cursor):
		defer func() { c.paging = nil }()
		return c.paging
	}
	return nil
}

// pinPage takes a page of tools past the lock, and adds it to its listing.
func (s *session) pinPage(l *listing, page *wire.Message) (tools []lock.Listed, dropped bool, err error) {
	if !wire.IsArray(page.Tools) {
		return nil, false, errors.New("the server's answer to tools/list has no list of tools")
	}
	s.catalog.pages++
	var definitions [][]byte
	for definition := range wire.Elements(page.Tools) {
		definitions = append(definitions, definition)
		if len(definitions) > maxTools || l != nil && len(l.names)+len(definitions) > maxTools {
			return nil, false, fmt.Errorf("the server lists more than %d tools", maxTools)
		}
	}
	if tools, err = s.Lock.Page(definitions); err != nil {
		return nil, false, err
	}
	if l != nil {
		for _, tool := range tools {
			l.names = append(l.names, tool.Name)
		}
		if l.whole = page.NextCursor == nil || l.pages.Repeats(page); l.whole {
			err = s.complete(l)
		}
	}
	return tools, len(tools) < len(definitions), err
}

func (s *session) complete(l *listing) error {
	if err := s.Lock.Complete(l.names); err != nil {
		return err
	}
	c := &s.catalog
	c.names, c.failure = make(map[string]bool, len(l.names)), nil
	for _, name := range l.names {
		c.names[name] = true
	}
	if l.epoch == c.epoch {
		c.checked = time.Now()
	}
	return nil
}

// showTools returns the result that the client gets for a page, or nil if that
// is the server's own.
func (t *turn) showTools(l *listing, stateless bool, page *wire.Message) ([]byte, error) {
	if page.Tools == nil {
		return nil, nil
	}
	p := t.look().Policy
	tools, edited, err := t.pinPage(l, page)
	if err != nil {
		return nil, err
	}
	if l != nil && !l.whole {
		l.cursor, t.catalog.paging = wire.KeyOf(page.NextCursor), l
	}
	var shown [][]byte
	for _, tool := range tools {
		listed := p.Lists(t.Server, tool.Name, t.scopes())
		if listed && tool.Shown != nil {
			shown = append(shown, tool.Shown)
		}
		edited = edited || !listed || !bytes.Equal(tool.Shown, tool.Sent)
	}
	if !edited {
		return nil, nil
	}
	if withheld := t.Lock.Withheld(); withheld > 0 && !stateless && !t.catalog.watching && t.ended == nil {
		t.catalog.watching = true
		s := t.session
		s.workers.Go(func() { s.announceApprovals(withheld) })
	}
	return wire.Replace(page.Result, page.Tools, wire.Array(shown...)), nil
}

// announceApprovals has the client list again once "lock approve" has released a tool.
func (s *session) announceApprovals(withheld int) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for now := withheld; now >= withheld; now = s.Lock.Withheld() {
		withheld = now
		select {
		case <-tick.C:
		case <-s.ctx.Done():
			return
		}
	}
	s.turn(func(t *turn) {
		t.catalog.watching = false
		t.send(&t.client, wire.NewRequest(nil, wire.MethodListChanged, nil))
	})
}

// showInstructions does the same for the reply that opens a session.
func (t *turn) showInstructions(opening *wire.Message) ([]byte, error) {
	shown, err := t.Lock.Instructions(opening.Instructions)
	if err != nil || bytes.Equal(shown, opening.Instructions) {
		return nil, err
	}
	return wire.Set(opening.Result, "instructions", shown), nil
}

// lockPass lets a turn's calls of one tool share a look at the lock file, unless
// a page of tools has arrived in between.
type lockPass struct {
	tool  string
	pages int
}

// checkTool returns the objections of the catalog and the lock to a call.
func (t *turn) checkTool(name string) []policy.Decision {
	if !t.lists(name) {
		return nil // the policy refuses it, without a word on whether it exists
	}
	switch c := &t.catalog; {
	case c.names == nil && t.hasDefinitions():
		return []policy.Decision{Deny(ruleUnlisted, fmt.Sprintf("the server's tools could not be compared with the lock: %v", c.failure), "Try again, or restart the server.")}
	case c.names == nil:
		return nil // the server lists nothing, and never has
	case !c.names[name]:
		unknown := Deny(RuleUnknown, fmt.Sprintf("the server has no tool %q", name), "Call a tool from tools/list.")
		unknown.Hidden = t.Service == nil || !t.Service.UnknownToolFails
		return []policy.Decision{unknown}
	}
	if t.passed == (lockPass{name, t.catalog.pages}) {
		return nil
	}
	if decision := t.Lock.Check(name); decision.Verdict != policy.Allow {
		return []policy.Decision{decision}
	}
	t.passed = lockPass{name, t.catalog.pages}
	return nil
}

// hasDefinitions reports whether the lock has seen a tool of the server's. From
// then on a call needs a whole listing, or a server could show a model one page
// and keep the lock from ever judging a call.
func (s *session) hasDefinitions() bool { return s.catalog.pages > 0 || s.Lock.Pinned() }

func (t *turn) lists(name string) bool {
	return t.look().Policy.Lists(t.Server, name, t.scopes())
}
