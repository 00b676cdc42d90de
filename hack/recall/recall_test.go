package main

import (
	"go/build"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

// The targets hold on a part of Go's source, which every machine that runs this test has.
func TestFiguresHoldOnNetHTTP(t *testing.T) {
	src := filepath.Join(build.Default.GOROOT, "src")
	result, err := measure(settings{
		repository: filepath.Join(src, "net", "http"),
		others:     []string{filepath.Join(src, "database"), filepath.Join(src, "go"), filepath.Join(src, "text")},
		prose:      []string{filepath.Join(src, "cmd", "compile")},
		passages:   2000, each: 2000, seed: 1, failures: io.Discard,
	})
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	if err := result.print(&table); err != nil {
		t.Errorf("%v\n%s", err, &table)
	}
	for _, tally := range append(result.leaks, result.harmless...) {
		if tally.sent < 50 {
			t.Errorf("only %d messages of %s", tally.sent, tally.name)
		}
	}
}
