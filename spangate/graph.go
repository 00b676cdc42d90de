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
// name that are nearest to from. Without types that is a guess, and since what
// is served may leave, a name that has many equal candidates resolves to none.
func (g *graph) resolve(from *node, ref symbols.Ref) []*node {
	const mostCandidates = 3
	var best []*node
	nearest := -1
	for _, to := range g.named[ref] {
		if !from.canReach(to, ref) {
			continue
		}
		switch nearness := nearness(from.path, to.path); {
		case nearness > nearest:
			best, nearest = []*node{to}, nearness
		case nearness == nearest:
			best = append(best, to)
		}
	}
	// Overloads and the variants for each platform count as one candidate.
	var distinct []string
	for _, to := range best {
		name := to.Name
		if to.language == symbols.Go {
			name = path.Dir(to.path) + " " + name
		} else {
			name = to.path + " " + name
		}
		if !slices.Contains(distinct, name) {
			if distinct = append(distinct, name); len(distinct) > mostCandidates {
				return nil
			}
		}
	}
	return best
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
	case owner != "" && ref == symbols.Plain(name):
		return n.path == to.path
	}
	return true
}

func isExported(name string) bool { return name != "" && name[0] != '_' && name[:1] == strings.ToUpper(name[:1]) }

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
