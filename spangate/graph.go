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

// graph holds an index's declarations in order of path.
type graph struct {
	nodes []node
	named map[symbols.Ref][]*node // by each way of referring to them
}

func (x *Index) graph() *graph {
	g := &graph{named: map[symbols.Ref][]*node{}}
	for _, f := range x.files {
		outline := readOutline(f.outline, f.lines)
		for _, symbol := range outline.Symbols {
			g.nodes = append(g.nodes, node{symbol, f.path, outline.Package, symbols.LanguageOf(f.path)})
		}
	}
	for i := range g.nodes {
		for _, ref := range g.nodes[i].names() {
			g.named[ref] = append(g.named[ref], &g.nodes[i])
		}
	}
	return g
}

func (n *node) names() []symbols.Ref {
	owner, name := n.Split()
	switch {
	case n.language == symbols.Go && owner == "":
		return []symbols.Ref{symbols.Plain(name), symbols.Qualified(n.pkg, name)}
	case owner == "": // module.function looks like object.method
		return []symbols.Ref{symbols.Plain(name), symbols.Member(name)}
	case n.language == symbols.Java: // members need no "this."
		return []symbols.Ref{symbols.Plain(name), symbols.Member(name), symbols.Qualified(owner, name)}
	}
	return []symbols.Ref{symbols.Member(name), symbols.Qualified(owner, name)}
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
	for _, to := range g.named[ref] {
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
