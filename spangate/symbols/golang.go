package symbols

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
)

// GoParser outlines Go files. go/parser reads the declarations from a skeleton
// of the file, and a lexer finds the names in their bodies: building trees of
// all the bodies would take as long as the rest of indexing.
//
// It reuses its buffers, so each goroutine needs its own. The zero value is ready.
type GoParser struct {
	skeleton []byte
	starts   []int // the offset of each line, and of the end

	text      []byte
	positions *token.File
	imports   map[Ref]string // by the name in this file, the package's own
	symbols   []Symbol

	refs            refSet // of the declaration being read
	receiver, owner string
}

// Parse outlines a file. Of one with syntax errors it gives what it can.
func (p *GoParser) Parse(text []byte) File {
	p.skeleton = appendSkeleton(p.skeleton[:0], text)
	p.starts = append(p.starts[:0], 0)
	for line := range bytes.Lines(text) {
		p.starts = append(p.starts, p.starts[len(p.starts)-1]+len(line))
	}
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", p.skeleton, parser.ParseComments|parser.SkipObjectResolution)
	p.text, p.positions, p.imports, p.symbols = text, positions.File(file.FileStart), map[Ref]string{}, nil
	for _, spec := range file.Imports {
		name := packageName(strings.Trim(spec.Path.Value, "\"`"))
		if spec.Name != nil {
			p.imports[Plain(spec.Name.Name)] = name
		} else {
			p.imports[Plain(name)] = name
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

func (p *GoParser) function(decl *ast.FuncDecl) {
	name, own := decl.Name.Name, []*ast.Ident{decl.Name}
	for _, fields := range []*ast.FieldList{decl.Recv, decl.Type.TypeParams, decl.Type.Params, decl.Type.Results} {
		for i := 0; fields != nil && i < len(fields.List); i++ {
			own = append(own, fields.List[i].Names...)
		}
	}
	if decl.Recv != nil && len(decl.Recv.List) == 1 {
		field := decl.Recv.List[0]
		p.owner = firstName(field.Type)
		name = p.owner + "." + name
		if len(field.Names) == 1 {
			p.receiver = field.Names[0].Name
		}
	}
	p.declare(decl, decl.Doc, own, name)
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

func (p *GoParser) group(decl *ast.GenDecl) {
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

// declare adds a symbol. own lists the names that are its own, and no references.
func (p *GoParser) declare(node ast.Node, doc *ast.CommentGroup, own []*ast.Ident, name string) {
	first := p.line(node.Pos())
	last := max(first, p.line(node.End()))
	if name == "_" {
		return
	}
	symbol := Symbol{Name: name, Start: first, End: last}
	if doc != nil {
		symbol.Start = p.line(doc.Pos())
	}
	// Declarations that share their lines would each read all of them.
	if n := len(p.symbols) - 1; n < 0 || p.symbols[n].End < last {
		p.refs.reset()
		for _, ident := range own {
			p.refs.hide(Plain(ident.Name))
		}
		p.scan(p.text[p.starts[first-1]:p.starts[last]])
		symbol.Refs = p.refs.list()
	} else if shared := p.symbols[n].Refs; len(shared) <= 64 {
		symbol.Refs = shared
	}
	p.symbols = append(p.symbols, symbol)
}

// line also copes with the positions beyond the end that a broken file gives.
func (p *GoParser) line(pos token.Pos) int {
	return max(1, min(p.positions.PositionFor(pos, false).Line, len(p.starts)-1))
}
