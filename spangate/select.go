package spangate

import (
	"cmp"
	"errors"
	"slices"

	"postern/spangate/symbols"
)

// Selection is the outcome of [Index.Select].
type Selection struct {
	Spans   []Selected `json:"spans"` // in order of path and line; none overlap
	Lines   int        `json:"lines"`
	Budget  int        `json:"budget"`
	Cut     []Span     `json:"cut"`     // anchors that did not fit whole
	Omitted int        `json:"omitted"` // referenced declarations that did not fit
}

// Selected is a span and the reason for it.
type Selected struct {
	Span
	Symbols  []string `json:"symbols"`
	Distance int      `json:"distance"` // references from an anchor to the nearest of Symbols
}

// Select returns the anchors, and what they refer to, breadth first, in at most
// budget lines. A declaration that does not fit is passed over with all that
// only it leads to. An anchor that does not fit is cut short.
func (x *Index) Select(anchors []string, budget int) (Selection, error) {
	if budget < 1 {
		return Selection{}, errors.New("the budget must be at least one line")
	}
	g := x.graph()
	s := selector{Selection: Selection{Budget: budget}, seen: map[*node]bool{}, mentioned: map[symbols.Ref]bool{}, taken: map[string][]Span{}}
	for _, text := range anchors {
		nodes, err := x.anchor(g, text)
		if err != nil {
			return Selection{}, err
		}
		for _, n := range nodes {
			s.consider(n, 0)
		}
	}
	for next := 0; next < len(s.queue); next++ {
		from := s.queue[next]
		// Members come second: the other names tell whose they are.
		for _, members := range []bool{false, true} {
			for _, ref := range from.Refs {
				if named := g.lookup(ref); len(named) > 0 && named[0].isMember(ref) == members {
					for _, to := range g.resolve(from.node, ref, s.mentioned) {
						s.consider(to, from.distance+1)
					}
				}
			}
		}
	}
	return s.result(), nil
}

type selector struct {
	Selection
	seen      map[*node]bool
	mentioned map[symbols.Ref]bool // by what is selected
	taken     map[string][]Span    // by path, merged
	queue     []pick
}

type pick struct {
	*node
	distance int
}

func (s *selector) consider(n *node, distance int) {
	if s.seen[n] {
		return
	}
	s.seen[n] = true
	span, left := n.span(), s.Budget-s.Lines
	if s.cost(span) > left {
		if distance > 0 {
			s.Omitted++
			return
		}
		if s.Cut = append(s.Cut, span); left == 0 {
			return
		}
		span.End = span.Start + left - 1
	}
	s.Lines += s.cost(span)
	s.taken[span.Path] = merge(append(s.taken[span.Path], span))
	s.queue = append(s.queue, pick{n, distance})
	owner, name := n.Split()
	s.mentioned[symbols.Plain(cmp.Or(owner, name))] = true
	for _, ref := range n.Refs {
		s.mentioned[ref] = true
	}
}

// cost counts the lines of a span that are not taken yet.
func (s *selector) cost(span Span) int {
	lines := span.Lines()
	for _, taken := range s.taken[span.Path] {
		lines -= max(0, min(span.End, taken.End)-max(span.Start, taken.Start)+1)
	}
	return lines
}

func (s *selector) result() Selection {
	var spans []Span
	for _, taken := range s.taken {
		spans = append(spans, taken...)
	}
	for _, span := range merge(spans) {
		s.Spans = append(s.Spans, Selected{Span: span})
	}
	// The queue is in order of distance, so the first pick in a span is the nearest.
	named := make([]bool, len(s.Spans))
	for _, p := range s.queue {
		i, _ := slices.BinarySearchFunc(s.Spans, p, func(span Selected, p pick) int {
			return Span{Path: span.Path, Start: span.End}.compare(Span{Path: p.path, Start: p.Start})
		})
		if !named[i] {
			named[i], s.Spans[i].Distance = true, p.distance
		}
		if p.Name != "" && !slices.Contains(s.Spans[i].Symbols, p.Name) {
			s.Spans[i].Symbols = append(s.Spans[i].Symbols, p.Name)
		}
	}
	return s.Selection
}

// Text returns the lines of a span below root, each ended by a line feed.
func Text(root string, span Span) ([]byte, error) { return (&source{root: root}).text(span) }
