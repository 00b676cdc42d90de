package main

import (
	"go/build"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestALicenceDeepInAFileIsHarmlessAndItsNeighboursAreNot(t *testing.T) {
	private := strings.Repeat("x", 60)
	grant := []string{"Permission is hereby granted, free of charge, to any person obtaining a copy", "DEALINGS IN THE SOFTWARE."}
	files := []file{{"ci.yml", slices.Concat(make([]string, 60), []string{private}, grant, []string{private})}}
	passages := samplePassages(files, 100, rand.New(rand.NewPCG(1, 0)))
	if len(passages) != 2 || passages[0].text != private || passages[1].text != private {
		t.Errorf("passages: %v", passages)
	}
	if licences, _ := boilerplate(files, ".yml"); len(licences) != 1 || licences[0].text != strings.Join(grant, "\n") {
		t.Errorf("licences: %v", licences)
	}
}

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
