package symbols

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const goSample = `package shop

import (
	"strings"
	tax "example.org/rates/v2"
)

// Cart holds { items.
type Cart struct {
	total Money
}

const (
	// Limit is in cents.
	Limit = base * 2
	note  = "}"
)

//line other.go:100
func (c *Cart) Add(item Item) error {
	price, ok := lookup(item.Name) // calls ignored()
	_ = ` + "`}\n hidden()`" + `
	var spare Money
	return c.check(price, ok, spare, tax.Of(price), strings.ToLower('{'))
}
`

func TestGoParser(t *testing.T) {
	want := []Symbol{
		{"Cart", 8, 11, []Ref{Plain("Money")}},
		{"Limit", 14, 15, []Ref{Plain("base")}},
		{"note", 16, 16, []Ref{}},
		{"Cart.Add", 19, 26, []Ref{
			Plain("Cart"), Plain("Item"), Plain("lookup"), Member("Name"), Plain("Money"),
			Qualified("Cart", "check"), Qualified("rates", "Of"), Qualified("strings", "ToLower"),
		}},
	}
	var p GoParser
	for _, text := range []string{goSample, strings.ReplaceAll(goSample, "\n", "\r\n")} {
		if got := p.Parse([]byte(text)); got.Package != "shop" || fmt.Sprint(got.Symbols) != fmt.Sprint(want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}

// References are stored, so a change here needs a new version of the index.
func TestFrozenRefs(t *testing.T) {
	if Plain("a") != 0xe40c292c || Qualified("a", "b") != Plain("a.b") || Member("b") != Plain(".b") {
		t.Error("references are no longer the FNV-1a of the dotted name")
	}
}

func TestSkeletonKeepsEveryFunctionInPlace(t *testing.T) {
	names, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "go", "*", "*.go"))
	if len(names) < 100 {
		t.Fatalf("only %d files in Go's source", len(names))
	}
	var p GoParser
	for _, name := range names {
		text, _ := os.ReadFile(name)
		positions := token.NewFileSet()
		tree, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		got := p.Parse(text).Symbols
		for _, decl := range tree.Decls {
			f, ok := decl.(*ast.FuncDecl)
			if ok && f.Name.Name != "_" && !slices.ContainsFunc(got, func(s Symbol) bool {
				_, own := s.Split()
				return own == f.Name.Name && s.End == positions.PositionFor(f.End(), false).Line
			}) {
				t.Errorf("%s: no symbol for %s", name, f.Name)
			}
		}
	}
}

func FuzzGoParser(f *testing.F) {
	for _, seed := range []string{goSample, "", "package a\nfunc f() { \"\\", "package a; var (a, b = 1, `", "package a\n}} /* x", "package a\nfunc ("} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		lines := bytes.Count(text, []byte("\n")) + 1
		for _, s := range new(GoParser).Parse(text).Symbols {
			if s.Start < 1 || s.End < s.Start || s.End > lines {
				t.Fatalf("%v in %d lines", s, lines)
			}
		}
	})
}

// runner runs a stand-in for the helper, and counts its starts.
func runner(starts *int, serve func(net.Conn)) Runner {
	return func() (io.ReadWriteCloser, error) {
		*starts++
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			serve(theirs)
		}()
		return ours, nil
	}
}

func TestHelperRestartsAfterACrash(t *testing.T) {
	starts := 0
	h := Helper{Run: runner(&starts, func(conn net.Conn) {
		_ = Serve(conn, conn, func(language Language, text []byte) File {
			if string(text) == "crash" {
				conn.Close()
			}
			return File{Symbols: []Symbol{{Name: string(language) + " " + string(text)}}}
		})
	})}
	defer h.Close()
	if _, err := h.Parse(Rust, []byte("crash")); err == nil || errors.Is(err, ErrNoHelper) {
		t.Errorf("a crash gave %v", err)
	}
	for range 2 {
		if got, err := h.Parse(Java, []byte("a\n\xff")); err != nil || got.Symbols[0].Name != "java a\n\ufffd" {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if starts != 2 {
		t.Errorf("%d starts", starts)
	}
}

func TestHelperThatCannotParseSaysWhyOnce(t *testing.T) {
	for want, serve := range map[string]func(net.Conn){
		"no compiler":    func(conn net.Conn) { _ = Decline(conn, "no compiler") },
		"protocol 2":     func(conn net.Conn) { fmt.Fprintln(conn, `{"postern_symbols":2}`) },
		"did not answer": func(net.Conn) {},
	} {
		starts := 0
		h := Helper{Run: runner(&starts, serve)}
		for range 2 {
			if _, err := h.Parse(Python, nil); !errors.Is(err, ErrNoHelper) || !strings.Contains(err.Error(), want) || starts != 1 {
				t.Errorf("%s: %v after %d starts", want, err, starts)
			}
		}
	}
}
