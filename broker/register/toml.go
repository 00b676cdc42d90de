package register

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"postern/internal/jsonedit"
)

// tomlSyntax reads TOML into the tree that JSON gives, and edits it. One table
// may be spelled in many places, under headers and in dotted keys, so each node
// has a place beside it.
type tomlSyntax struct {
	text    []byte
	places  map[*node]*place
	members map[memberID]*node
	parts   int // keys and values read so far
}

type memberID struct {
	table *node
	key   string
}

type place struct {
	inline bool   // a table between braces
	keys   []span // each spelling of its key
	lines  []span // each header and assignment that names it or lies under it
}

// These are tighter than JSON's limits, since go-toml compares each key with all before it.
const (
	maxTOMLKeys  = 5000    // of one table
	maxTOMLParts = 200_000 // keys and values
)

var errTOMLSize = fmt.Errorf("the file has more than %d keys and values", maxTOMLParts)

func parseTOML(text []byte) (*node, syntax, error) {
	// The parser builds a whole array or dotted key before its parts can be counted.
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte(".")) > 10*maxTOMLParts {
		return nil, nil, errTOMLSize
	}
	root := &node{Kind: jsonedit.Object}
	s := &tomlSyntax{text: text, places: map[*node]*place{root: {}}, members: map[memberID]*node{}}
	section := []*node{root}
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		if err := s.count(expression, len(section)-1); err != nil {
			return nil, nil, err
		}
		if expression.Kind == unstable.KeyValue {
			path := s.assign(section[len(section)-1], expression)
			s.note(spanOf(expression), append(path, section...))
			continue
		}
		path, key := s.follow(root, expression)
		section = path
		s.note(span{bytes.LastIndexByte(text[:key.start], '['), key.end + bytes.IndexByte(text[key.end:], ']') + 1}, path)
	}
	for table := range s.places {
		if table.Kind == jsonedit.Object && len(table.Children) > maxTOMLKeys {
			return nil, nil, jsonedit.ErrorAt(text, table.KeyStart, fmt.Sprintf("a table has more than %d keys", maxTOMLKeys))
		}
	}
	// Decoding finds the parser's error again, with its place, and any repeated key.
	err := toml.Unmarshal(text, new(struct{}))
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		rest := text
		for range line - 1 {
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		}
		cause := cmp.Or(jsonedit.Pasted(rest[min(max(column-1, 0), len(rest)):]), strings.TrimPrefix(fault.Error(), "toml: "))
		err = &jsonedit.SyntaxError{Line: line, Column: column, Cause: cause}
	}
	return root, s, err
}

// count holds an expression to the limits, before anything is made of it.
func (s *tomlSyntax) count(n *unstable.Node, depth int) error {
	if n.Kind == unstable.Table || n.Kind == unstable.ArrayTable {
		depth = 0
	}
	for children := n.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.Key {
			depth++
		}
	}
	if n.Kind == unstable.Array {
		depth++
	}
	if depth > jsonedit.MaxDepth {
		return fmt.Errorf("values nest more than %d deep", jsonedit.MaxDepth)
	}
	for children := n.Children(); children.Next(); {
		if s.parts++; s.parts > maxTOMLParts {
			return errTOMLSize
		}
		if err := s.count(children.Node(), depth); err != nil {
			return err
		}
	}
	return nil
}

func spanOf(n *unstable.Node) span { return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)} }

// follow returns the nodes along a dotted key, creating tables as needed, and
// where the key is.
func (s *tomlSyntax) follow(table *node, expression *unstable.Node) (path []*node, whole span) {
	for parts := expression.Key(); parts.Next(); {
		id, at := memberID{table, string(parts.Node().Data)}, spanOf(parts.Node())
		if s.members[id] == nil {
			created := &node{Kind: jsonedit.Object, Key: id.key, KeyStart: at.start, KeyEnd: at.end, Start: at.start, End: at.end}
			s.members[id], s.places[created] = created, &place{}
			table.Children = append(table.Children, created)
		}
		if path == nil {
			whole = at
		}
		table, whole.end = s.members[id], at.end
		s.places[table].keys = append(s.places[table].keys, at)
		path = append(path, table)
	}
	return path, whole
}

func (s *tomlSyntax) note(line span, nodes []*node) {
	for _, n := range nodes {
		s.places[n].lines = append(s.places[n].lines, line)
	}
}

func (s *tomlSyntax) assign(table *node, assignment *unstable.Node) []*node {
	path, key := s.follow(table, assignment)
	s.read(path[len(path)-1], assignment.Value(), s.skipFiller(key.end)+len("="))
	return path
}

// read fills n from the value that follows offset, and returns the offset after
// it and its comma. The parser gives no extent for an array or an inline table.
func (s *tomlSyntax) read(n *node, value *unstable.Node, offset int) int {
	n.Start = s.skipFiller(offset)
	offset = n.Start + 1
	switch value.Kind {
	case unstable.Array:
		n.Kind = jsonedit.Array
		for values := value.Children(); values.Next(); {
			element := new(node)
			offset = s.read(element, values.Node(), offset)
			element.KeyStart, element.KeyEnd = element.Start, element.Start
			n.Children = append(n.Children, element)
		}
		n.End = s.skipFiller(offset) + len("]")
	case unstable.InlineTable:
		n.Kind = jsonedit.Object
		if s.places[n] == nil {
			s.places[n] = &place{}
		}
		s.places[n].inline = true
		for assignments := value.Children(); assignments.Next(); {
			path := s.assign(n, assignments.Node())
			last := path[len(path)-1]
			offset = max(last.End, last.Comma+1)
		}
		n.End = s.skipFiller(offset) + len("}")
	case unstable.String:
		n.Kind, n.Text, n.End = jsonedit.String, string(value.Data), spanOf(value).end
	default:
		n.Kind, n.Text, n.End = jsonedit.Scalar, string(value.Data), n.Start+len(value.Data)
	}
	if next := s.skipFiller(n.End); next < len(s.text) && s.text[next] == ',' {
		n.Comma = next
	}
	return max(n.End, n.Comma+1)
}

func (s *tomlSyntax) skipFiller(offset int) int {
	for offset < len(s.text) {
		switch s.text[offset] {
		case ' ', '\t', '\r', '\n':
			offset++
		case '#':
			offset = jsonedit.LineEnd(s.text, offset)
		default:
			return offset
		}
	}
	return offset
}

func tomlKey(key string) string {
	if key == "" || strings.Trim(key, nameCharacters+"-") != "" {
		return quote(key)
	}
	return key
}

func (*tomlSyntax) spell(m member) string { return tomlKey(m.key) + " = " + m.value }

func (s *tomlSyntax) add(object, after *node, members ...member) edit {
	if s.places[object].inline {
		return addBetweenBraces(s.text, object, after, spellAll(s, members))
	}
	if after == nil && len(object.Children) > 0 {
		after = object.Children[0]
	}
	// A new line starts as its neighbour does, with the same indentation and dotted keys.
	lead, end := jsonedit.Newline(s.text), object.End
	if after != nil {
		lead += string(s.text[bytes.LastIndexByte(s.text[:after.KeyStart], '\n')+1 : after.KeyStart])
		end = after.End
	}
	end = jsonedit.LineEnd(s.text, end)
	return edit{Start: end, End: end, Text: lead + strings.Join(spellAll(s, members), lead)}
}

func (s *tomlSyntax) remove(object *node, members ...*node) []edit {
	if s.places[object].inline {
		return object.Remove(s.text, members...)
	}
	var edits []edit
	for _, m := range members {
		for _, line := range s.places[m].lines {
			// The line goes too, unless a comment is left on it.
			if end := jsonedit.LineEnd(s.text, line.end); len(bytes.TrimSpace(s.text[line.end:end])) == 0 {
				before := bytes.TrimSuffix(bytes.TrimRight(s.text[:line.start], " \t"), []byte("\n"))
				line = span{len(bytes.TrimSuffix(before, []byte("\r"))), end}
			}
			edits = append(edits, edit{Start: line.start, End: line.end})
		}
	}
	return edits
}

func (s *tomlSyntax) rename(member *node, key string) []edit {
	var edits []edit
	for _, at := range s.places[member].keys {
		edits = append(edits, edit{Start: at.start, End: at.end, Text: tomlKey(key)})
	}
	return edits
}

func (s *tomlSyntax) dotted(table *node) bool {
	return len(table.Children) > 0 && !s.places[table].inline && s.text[s.skipFiller(table.KeyEnd)] == '.'
}

func (s *tomlSyntax) extent(n *node) span {
	if lines := s.places[n].lines; len(lines) > 0 {
		return span{lines[0].start, s.skipFiller(lines[len(lines)-1].end)}
	}
	return span{n.Start, n.End}
}
