package lock

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/atomicfile"
)

// ErrUnknownServer means that a server has neither pins nor changes.
var ErrUnknownServer = errors.New("the lock knows no such server")

// Review is how one server differs from its pins.
type Review struct {
	Server string `json:"server"`
	Pinned int    `json:"pinned"` // tools
	// Risk and Reason are those of the riskiest change, which comes first.
	Risk    Risk     `json:"risk"`
	Reason  string   `json:"reason,omitempty"`
	Changes []Change `json:"changes"`
	Problem string   `json:"problem,omitempty"` // why the server could not be compared

	whole bool // it covers a whole listing
}

// Digest names exactly these changes, for an approval that must accept no others.
func (r Review) Digest() string {
	sum := sha256.New()
	for _, c := range r.Changes {
		fmt.Fprintf(sum, "%q %q %q %q\n", c.Subject, c.Name, canonical(c.Old), canonical(c.New))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// review compares pins with what was seen: the instructions unless nil, and the
// tools that have an entry.
func review(server string, p *pins, instructions jsontext.Value, tools map[string]jsontext.Value) Review {
	r := Review{Server: server, Pinned: len(p.Tools), Changes: []Change{}}
	if instructions != nil && !same(p.Instructions, instructions) && (p.Instructions != nil || string(instructions) != noInstructions) {
		r.Changes = append(r.Changes, newChange(Instructions, "", p.Instructions, instructions))
	}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		seen := tools[name]
		if string(seen) == removedTool {
			seen = nil
		}
		if !same(p.Tools[name], seen) {
			r.Changes = append(r.Changes, newChange(Tool, name, p.Tools[name], seen))
		}
	}
	r.rank()
	return r
}

func (r *Review) rank() {
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return cmp.Compare(b.Risk, a.Risk) })
	if len(r.Changes) > 0 {
		r.Risk, r.Reason = r.Changes[0].Risk, r.Changes[0].Title()+": "+r.Changes[0].Reason
	}
}

// Review returns what brokers have seen of a server that is not approved yet.
func (s Store) Review(server string) (Review, error) {
	doc, err := s.read()
	if err != nil {
		return Review{}, err
	}
	r, err := s.reviewSeen(doc, server)
	if err == nil && doc.Servers[server] == nil && len(r.Changes) == 0 {
		err = ErrUnknownServer
	}
	return r, err
}

func (s Store) reviewSeen(doc *document, server string) (Review, error) {
	p, err := s.pinsOf(doc, server)
	if err != nil {
		return Review{}, err
	}
	seen, err := readSightings(s.sightingsPath(server))
	if err != nil {
		return Review{}, err
	}
	return review(server, p, seen.Instructions, seen.Tools), nil
}

// Status returns the review of every server, by name.
func (s Store) Status() ([]Review, error) {
	doc, err := s.read()
	if err != nil {
		return nil, err
	}
	servers := slices.Collect(maps.Keys(doc.Servers))
	files, err := os.ReadDir(s.sightingsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		seen, err := readSightings(filepath.Join(s.sightingsDir(), file.Name()))
		if err != nil {
			return nil, err
		}
		if seen.Server != "" { // empty if it was approved meanwhile
			servers = append(servers, seen.Server)
		}
	}
	slices.Sort(servers)
	reviews := []Review{}
	for _, server := range slices.Compact(servers) {
		r, err := s.reviewSeen(doc, server)
		if err != nil {
			return nil, err
		}
		reviews = append(reviews, r)
	}
	return reviews, nil
}

// Compare reviews a whole listing of a server, and records nothing.
// instructions is a JSON string, or nil.
func (s Store) Compare(server string, instructions []byte, definitions [][]byte) (Review, error) {
	doc, err := s.read()
	if err != nil {
		return Review{}, err
	}
	p, err := s.pinsOf(doc, server)
	if err != nil {
		return Review{}, err
	}
	text, err := parseInstructions(instructions)
	if err != nil {
		return Review{}, err
	}
	tools := map[string]jsontext.Value{}
	for _, definition := range definitions {
		name, compact, err := parseTool(definition)
		if err == nil && tools[name] != nil && !same(tools[name], compact) {
			err = fmt.Errorf("the name %s is listed twice", clip(name))
		}
		if err != nil {
			return Review{}, fmt.Errorf("a tool cannot be pinned because %w", err)
		}
		tools[name] = compact
	}
	for name := range p.Tools {
		if tools[name] == nil {
			tools[name] = jsontext.Value(removedTool)
		}
	}
	r := review(server, p, text, tools)
	if r.whole = true; doc.Servers[server] == nil && len(r.Changes) == 0 {
		r.Changes = append(r.Changes, Change{Subject: Server, Kind: Added, Risk: Low, Reason: "it has no tools"})
		r.rank()
	}
	return r, nil
}

// Approve pins exactly what a review holds, whatever the server has become
// since. Running brokers see it with their next call.
func (s Store) Approve(r Review) error {
	if len(r.Changes) == 1 && r.Changes[0].Subject == Server && r.Changes[0].Kind == Removed {
		return s.Forget(r.Server)
	}
	err := s.updatePins(r.Server, func(p *pins) error {
		for _, c := range r.Changes {
			switch {
			case c.Subject == Server:
			case c.Subject == Instructions:
				p.Instructions = c.New
			case c.New == nil:
				delete(p.Tools, c.Name)
			default:
				p.Tools[c.Name] = c.New
			}
		}
		if r.whole {
			p.adopt(pins{Listed: true, Instructions: jsontext.Value(noInstructions)})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.record(r.Server, report{approved: r.Changes})
}

// Forget drops all that is known of a server, so that its next start is a first use.
func (s Store) Forget(server string) error {
	err := s.update(func(doc *document) error {
		delete(doc.Servers, server)
		return nil
	})
	return errors.Join(err, atomicfile.Remove(s.sightingsPath(server)))
}

// Count says how many things were changed, added and removed.
func (r Review) Count() string {
	var parts []string
	for _, kind := range []Kind{Changed, Added, Removed} {
		if n := len(slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Kind != kind })); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, kind))
		}
	}
	return strings.Join(parts, ", ")
}

// Summary is the review without any text that is not approved.
func (r Review) Summary() Review {
	r.Reason, r.Changes = r.Count(), slices.Clone(r.Changes)
	for i, c := range r.Changes {
		if r.Changes[i] = (Change{Subject: c.Subject, Kind: c.Kind, Risk: c.Risk}); c.Kind != Added {
			r.Changes[i].Name = c.Name
		}
	}
	return r
}

// Only narrows the review to the named tools.
func (r Review) Only(tools []string) (Review, error) {
	r.Changes = slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Subject != Tool || !slices.Contains(tools, c.Name) })
	for _, tool := range tools {
		if !slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Name == tool }) {
			return r, fmt.Errorf("the tool %q of %s has no change to approve", tool, r.Server)
		}
	}
	r.rank()
	return r, nil
}
