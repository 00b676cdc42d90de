package main

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/spangate"
)

// The samples are drawn by rules of their own, which share no code with the
// index's: what the index wrongly leaves out must show as a miss.

type file struct {
	path  string
	lines []string
}

type sample struct {
	spangate.Span
	text string
}

func (f file) sample(start, end int) sample {
	return sample{spangate.Span{Path: f.path, Start: start + 1, End: end}, strings.Join(f.lines[start:end], "\n")}
}

// readFiles returns the text files below dir, but for the skipped ones.
func readFiles(dir string, skipped []spangate.Skip) ([]file, error) {
	var files []file
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		skip := slices.ContainsFunc(skipped, func(s spangate.Skip) bool { return s.Path == name })
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (skip || slices.Contains([]string{".git", "vendor", "node_modules"}, entry.Name())):
			return fs.SkipDir
		case skip || !entry.Type().IsRegular():
			return nil
		}
		data, err := fs.ReadFile(tree, name)
		if len(data) > 0 && utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
			files = append(files, file{name, strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")})
		}
		return err
	})
	return files, err
}

var (
	licenceFile = regexp.MustCompile(`(?i)^(un)?(licen[cs]e|copying|patents)([-.](txt|md|rst|mit|apache.*))?$`)
	licenceLine = regexp.MustCompile(`(?i)^\W*(copyright (\(c\)|©|\d{4})|licensed under|spdx-license)`)
	legalLine   = regexp.MustCompile(`(?i)copyright|licen[cs]e|rights reserved|warrant|damage|software\.`)
	grantOpen   = regexp.MustCompile(`^\W*(Permission is hereby granted, free of charge|Redistribution and use in source and binary forms)`)
	grantClose  = regexp.MustCompile(`(THE SOFTWARE|SUCH DAMAGE)\.\W*$`)
	commentLine = regexp.MustCompile(`^\s*(//|#|/?\*|--|<!--)`)
	importLine  = regexp.MustCompile(`^\s*(import [^ ]+( as \w+)?;?|import (static )?[\w.*]+;|import .* from ['"].*|from [\w.]+ import [\w, *]+|(pub )?use [\w:{}, *]+;|package [\w.]+;?|(const|var) .* = require\([^)]*\);?|#include [<"].*[>"])\s*$`)
	importOpen  = regexp.MustCompile(`^(import \(|from [\w.]+ import \(|import (type )?\{|(pub )?use [\w:]*\{)\s*$`)
)

// licences returns a file's licence header, and each whole MIT or BSD licence below it.
func (f file) licences() (found []sample) {
	const longestGrant = 30 // lines
	start, end := f.header()
	if end > 0 {
		found = append(found, f.sample(start, end))
	}
	for i := end; i < len(f.lines); i++ {
		if !grantOpen.MatchString(f.lines[i]) {
			continue
		}
		if last := slices.IndexFunc(f.lines[i:min(i+longestGrant, len(f.lines))], grantClose.MatchString); last >= 0 {
			found = append(found, f.sample(i, i+last+1))
		}
	}
	return found
}

// header returns the lines of the licence near the top of a file, if any.
func (f file) header() (start, end int) {
	if licenceFile.MatchString(path.Base(f.path)) {
		return 0, len(f.lines)
	}
	if start = slices.IndexFunc(f.lines[:min(len(f.lines), 50)], licenceLine.MatchString); start < 0 {
		return 0, 0
	}
	end = start + 1
	for i := end; i < min(end+5, len(f.lines)); i++ {
		if legalLine.MatchString(f.lines[i]) {
			end = i + 1
		}
	}
	return start, end
}

// imports tells for each line whether it belongs to an import.
func (f file) imports() []bool {
	is, open := make([]bool, len(f.lines)), false
	for i, line := range f.lines[:min(len(f.lines), 200)] {
		open = open || importOpen.MatchString(line)
		is[i] = open && !commentLine.MatchString(line) || importLine.MatchString(line)
		open = open && !strings.HasPrefix(line, ")") && !strings.HasPrefix(line, "}")
	}
	return is
}

func weight(text string) int {
	n := 0
	for _, r := range text {
		if !unicode.IsSpace(r) {
			n++
		}
	}
	return n
}

// samplePassages draws evenly from the two kinds of passage that the tripwire
// promises to catch, outside licences and imports. It takes the hardest of
// each: a line of under 200 characters, and three lines none of which would do
// alone.
func samplePassages(files []file, n int, random *rand.Rand) []sample {
	type place struct{ file, line int32 }
	var single, triple []place
	for at, f := range files {
		public := f.imports()
		for _, licence := range f.licences() {
			for line := licence.Start; line <= licence.End; line++ {
				public[line-1] = true
			}
		}
		weights := make([]int, len(f.lines))
		for i, line := range f.lines {
			weights[i] = weight(line)
		}
		for i := range f.lines {
			if 60 <= weights[i] && weights[i] < 200 && !public[i] {
				single = append(single, place{int32(at), int32(i)})
			}
			if i+3 <= len(f.lines) && weights[i]+weights[i+1]+weights[i+2] >= 100 &&
				slices.Max(weights[i:i+3]) < 60 && !slices.Contains(public[i:i+3], true) {
				triple = append(triple, place{int32(at), int32(i)})
			}
		}
	}
	var samples []sample
	for lines, places := range [][]place{1: single, 3: triple} {
		for _, p := range draw(places, n/2, random) {
			samples = append(samples, files[p.file].sample(int(p.line), int(p.line)+lines))
		}
	}
	return samples
}

// draw picks at most n items, none twice.
func draw[T sample | ~struct{ file, line int32 }](items []T, n int, random *rand.Rand) []T {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:min(n, len(items))]
}

// chunks cuts the files that pass a test into messages of 5 to 40 lines.
func chunks(files []file, keep func(extension string) bool, random *rand.Rand) []sample {
	var samples []sample
	for _, f := range files {
		for start := 0; keep(path.Ext(f.path)) && start < len(f.lines); {
			end := min(start+5+random.IntN(36), len(f.lines))
			samples, start = append(samples, f.sample(start, end)), end
		}
	}
	return samples
}
