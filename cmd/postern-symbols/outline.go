//go:build cgo

package main

import (
	"bytes"
	"io"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"postern/spangate/symbols"
)

func serve(in io.Reader, out io.Writer) error { return symbols.Serve(in, out, parse) }

// parse outlines a file. Of one with syntax errors it gives what it can.
func parse(language symbols.Language, text []byte) symbols.File {
	grammar, ok := grammarOf(language)
	parser := sitter.NewParser()
	defer parser.Close()
	if !ok || parser.SetLanguage(sitter.NewLanguage(grammar.language)) != nil {
		return symbols.File{}
	}
	tree := parser.Parse(text, nil)
	if tree == nil {
		return symbols.File{}
	}
	defer tree.Close()
	o := outliner{text: text, rules: grammar.rules, byKind: map[uint16]rule{}, cursor: tree.Walk()}
	defer o.cursor.Close()
	o.children(scope{}, nil)
	return symbols.File{Symbols: o.symbols}
}

// outliner walks a syntax tree once, with a cursor.
type outliner struct {
	text    []byte
	rules   map[string]rule
	byKind  map[uint16]rule
	cursor  *sitter.TreeCursor
	symbols []symbols.Symbol
}

// scope is what encloses a node.
type scope struct {
	owner string // the dotted name of the type
	refs  *refs  // of the nearest symbol; nil at the top of the file
	local bool   // declarations here are no symbols
	first int    // the line on which a declaration here starts, if not its own
	depth int
}

// refs collects the references of one symbol.
type refs struct {
	list []symbols.Ref
	seen map[symbols.Ref]bool // the list, and local names
}

func (r *refs) add(ref symbols.Ref) {
	if r != nil && !r.seen[ref] {
		r.seen[ref], r.list = true, append(r.list, ref)
	}
}

func (r *refs) bind(name string) {
	if r != nil {
		r.seen[symbols.Plain(name)] = true
	}
}

func (o *outliner) rule(node *sitter.Node) rule {
	kind := node.KindId()
	r, ok := o.byKind[kind]
	if !ok {
		if node.IsNamed() {
			r = o.rules[node.Kind()]
		}
		o.byKind[kind] = r
	}
	return r
}

// children visits the children of the cursor's node, except one.
func (o *outliner) children(in scope, except *sitter.Node) {
	const deepest = 2000
	if in.depth++; in.depth > deepest || !o.cursor.GotoFirstChild() {
		return
	}
	defer o.cursor.GotoParent()
	var above struct{ first, last int } // the preamble so far
	for more := true; more; more = o.cursor.GotoNextSibling() {
		node, in := o.cursor.Node(), in
		r := o.rule(node)
		if !in.local {
			first, last := lines(node)
			if above.first > 0 && first <= above.last+1 {
				first = above.first
			}
			if above.first = 0; r.role == preamble && (first != int(node.StartPosition().Row)+1 || o.startsLine(node)) {
				above.first, above.last = first, last
			}
			if in.first == 0 {
				in.first = first
			}
		}
		if except == nil || node.Id() != except.Id() {
			o.visit(node, r, in)
		}
	}
}

func (o *outliner) visit(node *sitter.Node, r rule, in scope) {
	first := in.first
	if r.role != wrapper {
		in.first = 0
	}
	var name *sitter.Node
	if r.name != "" && r.name != everyChild {
		name = node.ChildByFieldName(r.name)
	}
	switch r.role {
	case imports:
	case identifier:
		in.refs.add(symbols.Plain(o.source(node)))
	case access:
		o.access(node.ChildByFieldName(r.object), name, in)
	case property:
		o.children(in, name)
	case declaration, container:
		o.declare(node, name, r.role, first, in)
	case extension:
		in.owner = o.typeName(name)
		o.children(in, name)
	case closure:
		// A function around a whole script is a module, not a place for locals.
		in.local = in.local || in.refs != nil || len(o.symbols) > 0 || node.EndByte()-node.StartByte() < uint(len(o.text)/2)
		o.children(in, nil)
	case binding:
		for i := range node.NamedChildCount() {
			if r.name == everyChild || r.name == "" && i == 0 {
				in.refs.bind(o.source(node.NamedChild(i)))
			}
		}
		in.refs.bind(o.source(name))
		o.children(in, nil)
	default:
		o.children(in, nil)
	}
}

func (o *outliner) access(object, member *sitter.Node, in scope) {
	name, owner := o.source(member), o.source(object)
	switch owner {
	case "self", "Self", "cls", "this":
		owner = in.owner[strings.LastIndexByte(in.owner, '.')+1:]
		in.refs.add(symbols.Qualified(owner, name))
		o.children(in, member)
		in.refs.add(symbols.Member(name)) // It may be inherited.
	default:
		o.children(in, member)
		switch {
		case object == nil:
			in.refs.add(symbols.Plain(name))
		case owner != "" && 'A' <= owner[0] && owner[0] <= 'Z' && strings.ToUpper(owner) != owner:
			in.refs.add(symbols.Qualified(owner, name))
		default:
			in.refs.add(symbols.Member(name))
		}
	}
}

func (o *outliner) declare(node, nameNode *sitter.Node, role role, first int, in scope) {
	name := strings.NewReplacer("module.exports.", "", "exports.", "", ".prototype.", ".").Replace(o.source(nameNode))
	if in.local || name == "" || name == "module.exports" || o.isRequire(node) {
		if !strings.Contains(name, ".") {
			in.refs.bind(name)
		}
		o.children(in, nil)
		return
	}
	if in.owner != "" {
		name = in.owner + "." + name
	}
	_, last := lines(node)
	at := len(o.symbols)
	o.symbols = append(o.symbols, symbols.Symbol{Name: name, Start: first, End: last})
	outer := in.refs
	in.refs, in.local = &refs{seen: map[symbols.Ref]bool{}}, role == declaration
	if role == container {
		in.owner = name
	}
	o.children(in, nameNode)
	o.symbols[at].Refs = in.refs.list
	for _, ref := range in.refs.list {
		outer.add(ref)
	}
}

// isRequire recognizes CommonJS imports, which have the shape of declarations.
func (o *outliner) isRequire(node *sitter.Node) bool {
	value := node.ChildByFieldName("value")
	return value != nil && bytes.HasPrefix(o.text[value.StartByte():], []byte("require("))
}

// typeName returns the last name of a type before its arguments: T of &a::T<U>.
func (o *outliner) typeName(node *sitter.Node) string {
	for node != nil && o.source(node) == "" {
		inner := node.ChildByFieldName("type")
		if inner == nil {
			inner = node.ChildByFieldName("name")
		}
		node = inner
	}
	return o.source(node)
}

// source returns a node's text if that is a name, perhaps dotted, and else "".
func (o *outliner) source(node *sitter.Node) string {
	const longestName = 128
	if node == nil {
		return ""
	}
	text := o.text[node.StartByte():node.EndByte()]
	if len(text) > longestName || slices.ContainsFunc(text, func(char byte) bool {
		return char <= ' ' || strings.IndexByte("\"'`()[]{}<>&*,:", char) >= 0
	}) {
		return ""
	}
	return string(text)
}

func (o *outliner) startsLine(node *sitter.Node) bool {
	start := node.StartByte()
	return len(bytes.TrimSpace(o.text[start-node.StartPosition().Column:start])) == 0
}

// lines counts from 1. A node that ends with its line break ends on that line.
func lines(node *sitter.Node) (first, last int) {
	start, end := node.StartPosition(), node.EndPosition()
	if end.Column == 0 && end.Row > start.Row {
		end.Row--
	}
	return int(start.Row) + 1, int(end.Row) + 1
}
