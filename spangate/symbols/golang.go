package symbols

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
)

// ParseGo outlines a Go file. Of one with syntax errors it gives what it can.
func ParseGo(text []byte) File {
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", text, parser.ParseComments|parser.SkipObjectResolution)
	p := goOutline{lines: positions.File(file.FileStart), imports: map[string]string{}, seen: map[Ref]int{}}
	for _, spec := range file.Imports {
		name := packageName(strings.Trim(spec.Path.Value, "\"`"))
		if spec.Name != nil {
			p.imports[spec.Name.Name] = name
		} else {
			p.imports[name] = name
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			p.function(decl)
		case *ast.GenDecl:
			p.group(decl)
		}
	}
	return File{Package: file.Name.Name, Symbols: p.symbols}
}

// packageName guesses a package's name from its import path.
func packageName(importPath string) string {
	dir, name := path.Split(importPath)
	if len(name) > 1 && name[0] == 'v' && strings.Trim(name[1:], "0123456789") == "" {
		name = path.Base(dir)
	}
	return strings.TrimPrefix(name, "go-")
}

type goOutline struct {
	lines   *token.File
	imports map[string]string // the name in this file → the package's own
	symbols []Symbol

	// Of the declaration being read:
	serial          int
	seen            map[Ref]int // holds serial for names that are local or already in refs
	refs            []Ref
	receiver, owner string
}

func (p *goOutline) function(decl *ast.FuncDecl) {
	name := decl.Name.Name
	if decl.Recv != nil && len(decl.Recv.List) == 1 {
		field := decl.Recv.List[0]
		p.owner = firstName(field.Type)
		name = p.owner + "." + name
		if len(field.Names) == 1 {
			p.receiver = field.Names[0].Name
		}
	}
	p.declare(decl, decl.Doc, []*ast.Ident{decl.Name}, name)
	p.receiver, p.owner = "", ""
}

func firstName(expr ast.Expr) string {
	for node := range ast.Preorder(expr) {
		if ident, ok := node.(*ast.Ident); ok {
			return ident.Name
		}
	}
	return ""
}

func (p *goOutline) group(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		var names []*ast.Ident
		var doc *ast.CommentGroup
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names, doc = []*ast.Ident{spec.Name}, spec.Doc
		case *ast.ValueSpec:
			names, doc = spec.Names, spec.Doc
		}
		var node ast.Node = spec
		if !decl.Lparen.IsValid() {
			node, doc = decl, decl.Doc
		}
		for _, name := range names {
			p.declare(node, doc, names, name.Name)
		}
	}
}

func (p *goOutline) declare(node ast.Node, doc *ast.CommentGroup, own []*ast.Ident, name string) {
	if name == "_" {
		return
	}
	start := node.Pos()
	if doc != nil {
		start = doc.Pos()
	}
	p.serial++
	p.refs = nil
	for _, ident := range own {
		p.local(ident)
	}
	ast.Walk(p, node)
	// Not Line, which obeys //line comments.
	first, last := p.lines.PositionFor(start, false).Line, p.lines.PositionFor(node.End(), false).Line
	p.symbols = append(p.symbols, Symbol{Name: name, Start: first, End: max(first, last), Refs: p.refs})
}

// Visit collects references. A name declared anywhere in a function counts as
// local from there on, which spares resolving scopes.
func (p *goOutline) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.Ident:
		p.refer(Plain(node.Name))
	case *ast.SelectorExpr:
		p.selector(node)
		return nil
	case *ast.Field:
		ast.Walk(p, node.Type)
		for _, name := range node.Names {
			p.local(name)
		}
		return nil
	case *ast.AssignStmt:
		if node.Tok == token.DEFINE {
			for _, value := range node.Rhs {
				ast.Walk(p, value)
			}
			for _, name := range node.Lhs {
				p.local(name)
			}
			return nil
		}
	case *ast.RangeStmt:
		if node.Tok == token.DEFINE {
			p.local(node.Key)
			p.local(node.Value)
		}
	case *ast.ValueSpec:
		for _, name := range node.Names {
			p.local(name)
		}
	case *ast.BasicLit, *ast.CommentGroup:
		return nil
	}
	return p
}

func (p *goOutline) selector(node *ast.SelectorExpr) {
	if left, ok := node.X.(*ast.Ident); ok {
		if left.Name == p.receiver {
			p.refer(Qualified(p.owner, node.Sel.Name))
			return
		}
		if name, ok := p.imports[left.Name]; ok {
			p.refer(Qualified(name, node.Sel.Name))
			return
		}
	}
	ast.Walk(p, node.X)
	p.refer(Member(node.Sel.Name))
}

func (p *goOutline) local(expr ast.Expr) {
	if ident, ok := expr.(*ast.Ident); ok {
		p.seen[Plain(ident.Name)] = p.serial
	}
}

func (p *goOutline) refer(ref Ref) {
	if p.seen[ref] != p.serial {
		p.seen[ref] = p.serial
		p.refs = append(p.refs, ref)
	}
}
