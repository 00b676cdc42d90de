package spangate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"postern/spangate/symbols"
)

// ErrUnknownAnchor means that no declaration has an anchor's name.
var ErrUnknownAnchor = errors.New("no symbol is named")

// anchor returns what FILE:LINE, FILE:START-END, FILE:SYMBOL or SYMBOL names.
func (x *Index) anchor(g *graph, text string) ([]*node, error) {
	if span, err := ParseSpan(text); err == nil {
		return x.anchorLines(g, span)
	}
	name, inFile := strings.ReplaceAll(text, "::", "."), ""
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 {
		f, err := x.textFile(name[:colon])
		if err != nil {
			return nil, err
		}
		name, inFile = name[colon+1:], f.path
	}
	name = strings.NewReplacer("(", "", ")", "", "*", "", "#", ".").Replace(name)
	var exact, partial []*node
	for at, n := range g.all {
		switch {
		case inFile != "" && n.path != inFile:
		case n.Name == name:
			exact = append(exact, g.node(at))
		case n.endsWith(name):
			partial = append(partial, g.node(at))
		}
	}
	if len(exact) == 0 {
		exact = partial
	}
	if len(exact) == 0 {
		return nil, fmt.Errorf("%w %q%s", ErrUnknownAnchor, text, g.nearMatches(name))
	}
	return exact, nil
}

// endsWith reports whether name is the end of the declaration's dotted path,
// which starts with its Go package, or elsewhere with its folders and file.
func (n *node) endsWith(name string) bool {
	if _, own := n.Split(); !strings.HasSuffix(name, own) {
		return false
	}
	module := n.pkg
	if n.language != symbols.Go {
		module = strings.ReplaceAll(strings.TrimSuffix(n.path, path.Ext(n.path)), "/", ".")
	}
	return strings.HasSuffix("."+module+"."+n.Name, "."+name)
}

func (x *Index) textFile(name string) (*file, error) {
	relative, err := below(x.Root(), name)
	if err != nil {
		return nil, err
	}
	if f := x.file(relative); f != nil && f.state.isText() {
		return f, nil
	}
	return nil, fmt.Errorf("%s is not a text file of the index", name)
}

// anchorLines takes a range as it is. A single line stands for the innermost
// declaration around it or, if there is none, for its paragraph.
func (x *Index) anchorLines(g *graph, span Span) ([]*node, error) {
	f, err := x.textFile(span.Path)
	if err != nil {
		return nil, err
	}
	if span.Start > f.lines {
		return nil, fmt.Errorf("%s has only %d lines", f.path, f.lines)
	}
	lines := &node{Symbol: symbols.Symbol{Start: span.Start, End: min(span.End, f.lines)}, path: f.path}
	var innermost *node
	for at, n := range g.all {
		switch {
		case n.path != f.path:
		case span.Lines() > 1 && lines.Start <= n.Start && n.End <= lines.End:
			lines.Refs, lines.pkg, lines.language = append(lines.Refs, g.node(at).Refs...), n.pkg, n.language
		case n.Start <= span.Start && span.Start <= n.End && (innermost == nil || n.span().Lines() < innermost.span().Lines()):
			innermost = g.node(at)
		}
	}
	if span.Lines() > 1 {
		return []*node{lines}, nil
	}
	if innermost != nil {
		return []*node{innermost}, nil
	}
	text := source{root: x.Root()}
	if err := text.load(f.path); err != nil {
		return nil, err
	}
	const reach = 10
	filled := func(line int) bool {
		row, err := text.text(Span{f.path, line, line})
		return err == nil && len(bytes.TrimSpace(row)) > 0
	}
	for lines.Start > span.Start-reach && filled(lines.Start-1) {
		lines.Start--
	}
	for lines.End < span.End+reach && filled(lines.End+1) {
		lines.End++
	}
	return []*node{lines}, nil
}

// nearMatches suggests names that differ by a typo or contain the one given.
func (g *graph) nearMatches(name string) string {
	type match struct {
		node
		distance int
	}
	want := strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
	tolerance := 1 + len(want)/4
	var matches []match
	for _, n := range g.all {
		_, own := n.Split()
		own = strings.ToLower(own)
		if longer := len(own) - len(want); max(longer, -longer) <= tolerance && editDistance(want, own) <= tolerance {
			matches = append(matches, match{n, editDistance(want, own)})
		} else if len(want) >= 3 && strings.Contains(own, want) {
			matches = append(matches, match{n, tolerance + longer})
		}
	}
	if len(matches) == 0 {
		return ""
	}
	slices.SortStableFunc(matches, func(a, b match) int {
		return cmp.Or(a.distance-b.distance, editDistance(name, a.Name)-editDistance(name, b.Name))
	})
	text := "; near matches:"
	for _, m := range matches[:min(len(matches), 5)] {
		text += fmt.Sprintf("\n%s  %s:%d", m.Name, m.path, m.Start)
	}
	return text
}

// editDistance is Levenshtein's, on bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
