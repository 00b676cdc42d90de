package lock

import (
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
	"postern/policy"
	"postern/policy/internal/watch"
)

// Options adjust a [Guard]. Each may be nil.
type Options struct {
	OnNew func() policy.OnNew // nil holds new tools
	Warn  func(string)        // tells the user, never the model, what is held
}

// Guard compares what one running server offers with its pins. It is safe for
// concurrent use. An error from any method means that the lock cannot be read
// or written, and that what was passed in must not be shown.
type Guard struct {
	store   Store
	server  string
	options Options

	mu      sync.Mutex
	file    watch.File
	pins    *pins // as in the file, plus unsaved
	err     error // why the file is of no use
	unsaved pins
	dropped pins // what the file had before the server was removed from it
	saver   *time.Timer

	seed     maphash.Seed
	pinNames map[uint64]string // by the hash of the definition; nil until needed

	offered     map[string]*offer
	offeredSize int
	paged       bool // a page of tools has been seen
	firstUse    bool // and the first whole listing has not ended
}

// offer is a tool as the server last listed it.
type offer struct {
	definition jsontext.Value
	scan       func() string // describes a high finding in definition, or returns ""; it scans once
	// matches is the result of comparing definition with the pin comparedTo.
	comparedTo jsontext.Value
	matches    bool
}

// Guard starts to guard a server. It does no I/O. The caller must [Guard.Close] it.
func (s Store) Guard(server string, options Options) *Guard {
	return &Guard{
		store: s, server: server, options: options, seed: maphash.MakeSeed(),
		file: watch.File{Path: s.path, Limit: maxFileSize}, offered: map[string]*offer{},
	}
}

// Load reads the lock file now, which would otherwise wait for the first use.
func (g *Guard) Load() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refresh()
}

// Pinned reports whether calls need a listing to be checked by: the server has
// pins, or it may have and the lock cannot be read.
func (g *Guard) Pinned() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refresh() != nil || g.pins.Listed || len(g.pins.Tools) > 0
}

// Withheld counts the listed tools that wait for approval. When it falls, the
// client's list is out of date.
func (g *Guard) Withheld() (count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refresh() != nil {
		return len(g.offered)
	}
	for name, o := range g.offered {
		if !g.accepts(name, o) {
			count++
		}
	}
	return count
}

// Instructions takes the server's instructions as a JSON string, or nil if it
// has none. It returns what the client may see: the same slice, the pinned
// instructions, or nil.
func (g *Guard) Instructions(literal []byte) (shown []byte, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	instructions, err := parseInstructions(literal)
	if err != nil {
		return nil, err
	}
	if err := g.refresh(); err != nil {
		return nil, err
	}
	if g.pins.Instructions == nil {
		first := instructions
		if newFinding(nil, instructions) != "" {
			first = jsontext.Value(noInstructions)
		}
		g.pin(pins{Instructions: first})
	}
	if same(g.pins.Instructions, instructions) {
		return literal, g.store.record(g.server, report{settled: true})
	}
	g.warn("The instructions of %s are not the pinned ones, and are held back. %s", g.server, g.remedy())
	if string(g.pins.Instructions) != noInstructions {
		shown = g.pins.Instructions
	}
	return shown, g.store.record(g.server, report{instructions: instructions})
}

// Check decides a call by the tool's definition as last listed, so the caller
// must list before it checks. It sees an approval from another process at once.
func (g *Guard) Check(tool string) policy.Decision {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refresh(); err != nil {
		return unusable(err)
	}
	o := g.offered[tool]
	if o == nil {
		return policy.Decision{
			Verdict: policy.Deny, Rule: "lock.unlisted", Hidden: true,
			Reason: fmt.Sprintf("The server does not list the tool %s.", clip(tool)),
		}
	}
	if g.accepts(tool, o) {
		// No call before its pin is on disk. A call also ends first use for later
		// sessions, which a server could otherwise prolong by never ending its list.
		if err := g.endFirstUse(); err != nil {
			return unusable(err)
		}
		if g.accepts(tool, o) { // another broker may have pinned first
			return policy.Decision{Rule: "lock"}
		}
	}
	// Another broker may have seen something else since. The diff must show what was refused.
	if err := g.store.record(g.server, report{tools: map[string]jsontext.Value{tool: o.definition}}); err != nil {
		return unusable(err)
	}
	return g.refusal(tool, o)
}

// refusal reaches the model, so it holds none of the server's text.
func (g *Guard) refusal(tool string, o *offer) policy.Decision {
	rule, reason := "lock.new", "The tool %s is new, and is held until it is approved."
	switch {
	case g.pins.Tools[tool] != nil:
		rule, reason = "lock.changed", "The definition of the tool %s has changed since it was pinned."
	case o.scan() != "":
		rule, reason = "lock.scan", "The tool %s is held, because a scan of its definition has a high finding."
	}
	return policy.Decision{
		Verdict: policy.Deny, Rule: rule, Hidden: g.pins.Tools[tool] == nil,
		Reason: fmt.Sprintf(reason, clip(tool)), Remedy: g.remedy(),
	}
}

func (g *Guard) remedy() string {
	return fmt.Sprintf("In their own terminal, the user can review it with `%s` and accept it with `%s`.", g.store.Command("diff", g.server), g.store.Command("approve", g.server))
}

// Command is the lock subcommand for a server, as a person would type it.
func (s Store) Command(verb, server string) string {
	command := "postern lock " + verb + " " + policy.ShellWord(server)
	if s.path != s.state.Lock() {
		command += " --lock " + policy.ShellWord(s.path)
	}
	return command
}

func unusable(err error) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Rule: "lock.unusable", Reason: fmt.Sprintf("The tool cannot be checked against its pin: %v.", err)}
}

func (g *Guard) warn(format string, args ...any) {
	if g.options.Warn != nil {
		g.options.Warn(fmt.Sprintf(format, args...))
	}
}

func clip(name string) string { return termtext.Clip(name, 128) }
