package spangate

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

var shop = files{
	"main.go": `package main

import "example.org/shop/store"

// Checkout charges.
func Checkout() {
	s := store.Open()
	unrelated := s.Get()
	format(unrelated)
}

func format(int) { pad() }

func pad() {}

func unrelated() {}
`,
	"store/store.go": `package store

type Store struct{}

func Open() *Store {
	return &Store{}
}

func (s *Store) Get() int { return 0 }

func format() {}
`,
	"cache/cache.go": "package cache\n\ntype Cache struct{}\n\nfunc (Cache) Get() int { return 0 }\n\nfunc Open() {}\n",
	"notes.md":       "title\n\none\ntwo\n\nthree\n",
	"tool.py":        "def helper(): pass\n",
}

func openShop(t *testing.T) (*Index, Report) {
	index, report, err := Open(shop.index(t))
	must(0, err)
	t.Cleanup(func() { index.Close() })
	return index, report
}

func TestSelect(t *testing.T) {
	index, _ := openShop(t)
	for _, c := range []struct {
		anchors string
		budget  int
		want    string
	}{
		{"Checkout", 100, "main.go:5-10@0 main.go:12-12@1 main.go:14-14@2 store/store.go:3-3@2 store/store.go:5-7@1 store/store.go:9-9@1"},
		{"Checkout", 11, "main.go:5-10@0 main.go:12-12@1 store/store.go:5-7@1 store/store.go:9-9@1"},
		{"main.go:8", 7, "main.go:5-10@0 main.go:12-12@1"},
		{"Checkout", 2, "main.go:5-6@0"},
		{"Get", 2, "cache/cache.go:5-5@0 store/store.go:9-9@0"},
		{"(*Store).Get", 9, "store/store.go:3-3@1 store/store.go:9-9@0"},
		{"cache.Open", 9, "cache/cache.go:7-7@0"},
		{"store/store.go:format", 9, "store/store.go:11-11@0"},
		{"main.go:11-13", 9, "main.go:11-14@0"},
		{"notes.md:3 pad pad", 9, "main.go:14-14@0 notes.md:3-4@0"},
	} {
		selection := must(index.Select(strings.Fields(c.anchors), c.budget))
		var got []string
		lines := 0
		for _, s := range selection.Spans {
			got, lines = append(got, fmt.Sprintf("%s@%d", s.Span, s.Distance)), lines+s.Lines()
		}
		if got := strings.Join(got, " "); got != c.want || lines != selection.Lines || lines > c.budget {
			t.Errorf("%s in %d lines:\ngot  %s (%d lines)\nwant %s", c.anchors, c.budget, got, selection.Lines, c.want)
		}
	}
}

func TestUnknownAnchorGetsNearMatches(t *testing.T) {
	index, _ := openShop(t)
	for _, anchor := range []string{"Chekout", "checkout", "Check"} {
		if _, err := index.Select([]string{anchor}, 9); !errors.Is(err, ErrUnknownAnchor) || !strings.Contains(err.Error(), "Checkout  main.go:5") {
			t.Errorf("%s: %v", anchor, err)
		}
	}
	for _, anchor := range []string{"main.go:99", "missing.go:1", "../main.go:1", ""} {
		if _, err := index.Select([]string{anchor}, 9); err == nil {
			t.Errorf("%q selected something", anchor)
		}
	}
}

func TestReportSaysWhichSymbolsAreMissing(t *testing.T) {
	if _, report := openShop(t); fmt.Sprint(report.Unparsed) != "[tool.py]" || !strings.Contains(report.HelperMissing, "postern-symbols") {
		t.Errorf("%+v", report)
	}
}
