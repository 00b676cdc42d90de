package spangate

import (
	"path"
	"slices"
	"strings"

	"postern/spangate/symbols"
)

// node is a declaration, with where it is.
type node struct {
	symbols.Symbol
	path, pkg string
	language  symbols.Language
}

func (n *node) span() Span { return Span{n.path, n.Start, n.End} }

// graph finds an index's declarations. They stay in the index until they are
// needed: a selection touches few of them.
type graph struct {
	files  []file
	places []place  // of each declaration, in order of path
	names  []uint64 // sorted: a way of referring to a declaration, and below it the declaration's number
	nodes  map[place]*node
	named  map[symbols.Ref][]*node
}

// place is a file's position in the index, and an offset in its outline.
type place struct{ file, offset uint32 }

func (x *Index) graph() *graph {
	g := &graph{files: x.files, nodes: map[place]*node{}, named: map[symbols.Ref][]*node{}}
	count := 0
	for range g.all {
		count++
	}
	g.places, g.names = make([]place, 0, count), make([]uint64, 0, 2*count)
	for at, n := range g.all {
		for _, ref := range n.names(make([]symbols.Ref, 0, 3)) {
			g.names = append(g.names, uint64(ref)<<32|uint64(len(g.places)))
		}
		g.places = append(g.places, at)
	}
	slices.Sort(g.names)
	return g
}

// all yields the declarations in order, without their references.
func (g *graph) all(yield func(place, node) bool) {
	for i, f := range g.files {
		r := reader{rest: f.outline}
		n := node{path: f.path, pkg: string(r.text()), language: symbols.LanguageOf(f.path)}
		for len(r.rest) > 0 {
			at := place{uint32(i), uint32(len(f.outline) - len(r.rest))}
			if n.Symbol, _ = r.symbol(); 1 <= n.Start && n.Start <= n.End && n.End <= f.lines && !yield(at, n) {
				return
			}
		}
	}
}

// node returns a whole declaration, the same each time.
func (g *graph) node(at place) *node {
	if g.nodes[at] == nil {
		f := &g.files[at.file]
		symbol, refs := (&reader{rest: f.outline[at.offset:]}).symbol()
		symbol.Refs = decodeRefs(refs)
		g.nodes[at] = &node{symbol, f.path, string((&reader{rest: f.outline}).text()), symbols.LanguageOf(f.path)}
	}
	return g.nodes[at]
}

// lookup returns the declarations that ref may name, in order of path.
func (g *graph) lookup(ref symbols.Ref) []*node {
	found, known := g.named[ref]
	if !known {
		for i, _ := slices.BinarySearch(g.names, uint64(ref)<<32); i < len(g.names) && symbols.Ref(g.names[i]>>32) == ref; i++ {
			found = append(found, g.node(g.places[uint32(g.names[i])]))
		}
		g.named[ref] = found
	}
	return found
}

// names appends each way of referring to the declaration.
func (n *node) names(refs []symbols.Ref) []symbols.Ref {
	owner, name := n.Split()
	switch {
	case n.language == symbols.Go && owner == "":
		return append(refs, symbols.Plain(name), symbols.Qualified(n.pkg, name))
	case owner == "": // module.function looks like object.method
		return append(refs, symbols.Plain(name), symbols.Member(name))
	case n.language == symbols.Java: // members need no "this."
		return append(refs, symbols.Plain(name), symbols.Member(name), symbols.Qualified(owner, name))
	}
	return append(refs, symbols.Member(name), symbols.Qualified(owner, name))
}

// resolve returns what a reference most likely means: the declarations of that
// name that are nearest to from. Without types that is a guess, and what is
// served may leave, so in doubt it resolves to nothing.
//
// A member counts if its owner is among the names mentioned so far, or if no
// other declaration has its name.
func (g *graph) resolve(from *node, ref symbols.Ref, mentioned map[symbols.Ref]bool) []*node {
	const mostCandidates = 3
	var reachable, best []*node
	nearest := -1
	for _, to := range g.lookup(ref) {
		if !from.canReach(to, ref) {
			continue
		}
		reachable = append(reachable, to)
		if to.isMember(ref) && !to.ownerIn(mentioned) {
			continue
		}
		switch nearness := nearness(from.path, to.path); {
		case nearness > nearest:
			best, nearest = []*node{to}, nearness
		case nearness == nearest:
			best = append(best, to)
		}
	}
	switch {
	case best == nil && len(reachable) > 0 && atMost(1, reachable) && !reachable[0].mayBeNamesake(from):
		return reachable
	case atMost(mostCandidates, best):
		return best
	}
	return nil
}

// atMost counts overloads, and the variants for each platform, as one.
func atMost(limit int, nodes []*node) bool {
	var distinct [][2]string
	for _, n := range nodes {
		id := [2]string{n.path, n.Name}
		if n.language == symbols.Go {
			id[0] = path.Dir(n.path)
		}
		if !slices.Contains(distinct, id) {
			if distinct = append(distinct, id); len(distinct) > limit {
				return false
			}
		}
	}
	return true
}

func (n *node) isMember(ref symbols.Ref) bool {
	_, name := n.Split()
	return ref == symbols.Member(name)
}

// ownerIn takes the owner of a function to be its module.
func (n *node) ownerIn(mentioned map[symbols.Ref]bool) bool {
	owner, _ := n.Split()
	if owner == "" {
		owner = strings.TrimSuffix(path.Base(n.path), path.Ext(n.path))
	}
	return mentioned[symbols.Plain(owner)] || mentioned[symbols.Qualified(n.pkg, owner)]
}

// mayBeNamesake reports whether the member that from uses is likely something
// without a symbol: in Go a field, elsewhere a method of a string or collection.
func (n *node) mayBeNamesake(from *node) bool {
	if n.language == symbols.Go {
		return nearness(from.path, n.path) == 0
	}
	_, name := n.Split()
	return slices.Contains([]string{
		"add", "append", "clear", "clone", "contains", "dedup", "equals", "extend", "filter", "find", "format", "get", "has", "insert",
		"is_empty", "isEmpty", "items", "iter", "join", "keys", "len", "length", "map", "name", "next", "pop", "push", "put", "remove",
		"replace", "set", "size", "sort", "split", "to_string", "toString", "update", "value", "values",
	}, name)
}

func (n *node) canReach(to *node, ref symbols.Ref) bool {
	if !n.language.Imports(to.language) || isTest(to.path) && !isTest(n.path) {
		return false
	}
	owner, name := to.Split()
	switch {
	case n.language == symbols.Go:
		samePackage := n.pkg == to.pkg && path.Dir(n.path) == path.Dir(to.path)
		if ref == symbols.Plain(name) || !isExported(name) {
			return samePackage
		}
		return owner != "" || !samePackage
	case ref == symbols.Plain(name) && (owner != "" || len(name) == 1):
		return n.path == to.path
	}
	return true
}

func isExported(name string) bool {
	return name != "" && name[0] != '_' && name[:1] == strings.ToUpper(name[:1])
}

func isTest(name string) bool {
	name = "/" + name
	return slices.ContainsFunc([]string{"_test.", "/test_", ".test.", ".spec.", "/test/", "/tests/", "/testdata/", "/__tests__/"},
		func(sign string) bool { return strings.Contains(name, sign) })
}

// nearness is highest within a file, then within a folder, and then grows with
// the number of folders that two paths share.
func nearness(a, b string) int {
	const sameFolder = 1 << 16
	switch {
	case a == b:
		return sameFolder + 1
	case path.Dir(a) == path.Dir(b):
		return sameFolder
	}
	shared := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == '/' {
			shared++
		}
	}
	return shared
}
