// Package spangate fixes which parts of a repository may leave it, and blocks
// messages that carry any other part.
//
// [Build] writes an index of fingerprints and symbols. [Index.Select] chooses
// the spans that a task needs, [Sign] commits to them in a [Receipt], and [Arm]
// makes a [Tripwire] for everything else. docs/spangate.md has the formats.
package spangate

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"postern/internal/textfile"
)

// Span is a range of lines. They count from 1, and both ends are included.
type Span struct {
	Path  string `json:"path"` // below the root, with slashes
	Start int    `json:"start"`
	End   int    `json:"end"`
}

func (s Span) String() string { return fmt.Sprintf("%s:%d-%d", s.Path, s.Start, s.End) }

// Lines is the number of lines in the span.
func (s Span) Lines() int { return s.End - s.Start + 1 }

func (s Span) compare(other Span) int {
	return cmp.Or(strings.Compare(s.Path, other.Path), s.Start-other.Start, s.End-other.End)
}

// check says whether a receipt can hold the span.
func (s Span) check() error {
	if !fs.ValidPath(s.Path) || s.Start < 1 || s.End < s.Start {
		return fmt.Errorf("%s is not a range of lines at a relative path in UTF-8", s)
	}
	return nil
}

// ParseSpan reads FILE:START-END or FILE:LINE. The path stays as written.
func ParseSpan(text string) (Span, error) {
	colon := strings.LastIndexByte(text, ':')
	first, last, isRange := strings.Cut(text[colon+1:], "-")
	if !isRange {
		last = first
	}
	start, startErr := strconv.ParseUint(first, 10, 31)
	end, endErr := strconv.ParseUint(last, 10, 31)
	switch {
	case colon < 1 || startErr != nil || endErr != nil:
		return Span{}, fmt.Errorf("%q is not a span; write FILE:START-END, as in main.go:10-42", text)
	case start < 1 || end < start:
		return Span{}, fmt.Errorf("%q is not a span: lines count from 1, and the end cannot come before the start", text)
	}
	return Span{text[:colon], int(start), int(end)}, nil
}

// merge sorts spans, and joins those that overlap or touch.
func merge(spans []Span) []Span {
	var merged []Span
	for _, span := range slices.SortedFunc(slices.Values(spans), Span.compare) {
		if last := len(merged) - 1; last >= 0 && merged[last].Path == span.Path && span.Start <= merged[last].End+1 {
			merged[last].End = max(merged[last].End, span.End)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

// below turns a path as a person gave it into one below root. A relative path
// starts at root or, if only that names a file, at the working folder.
func below(root, name string) (string, error) {
	full := name
	if !filepath.IsAbs(name) {
		if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
			full = filepath.Join(root, name)
		}
	}
	full, err := realPath(full)
	if err != nil {
		return "", fmt.Errorf("there is no file %s in %s", name, root)
	}
	relative, err := filepath.Rel(root, full)
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the indexed folder %s", name, root)
	}
	return filepath.ToSlash(relative), nil
}

func realPath(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(name)
}

// source reads spans from the files below a root. It keeps the last file, so
// spans in order read each file once.
type source struct {
	root  string
	path  string
	data  []byte
	lines int
	// marks holds the offset of every linesPerMark-th line.
	marks []int
}

const linesPerMark = 64

func (s *source) load(name string) error {
	if name == s.path {
		return nil
	}
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return err
	}
	defer root.Close()
	// Spans come from receipts too, so a path may point anywhere.
	if info, err := root.Stat(name); err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return fmt.Errorf("%s is not a regular file of at most %d MiB", name, MaxFileSize>>20)
	}
	data, err := fs.ReadFile(root.FS(), name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return err
	}
	*s = source{root: s.root, path: name, data: data}
	offset := 0
	for line := range bytes.Lines(data) {
		if s.lines%linesPerMark == 0 {
			s.marks = append(s.marks, offset)
		}
		s.lines, offset = s.lines+1, offset+len(line)
	}
	return nil
}

// text returns a span's lines, each ended by one line feed, so that it does not
// depend on the system that checked the file out.
func (s *source) text(span Span) ([]byte, error) {
	if err := s.load(span.Path); err != nil {
		return nil, err
	}
	if span.Start < 1 || span.End < span.Start || span.End > s.lines {
		return nil, fmt.Errorf("%s has only %d lines", span.Path, s.lines)
	}
	var text []byte
	mark := (span.Start - 1) / linesPerMark
	number := mark * linesPerMark
	for line := range bytes.Lines(s.data[s.marks[mark]:]) {
		if number++; number > span.End {
			break
		} else if number >= span.Start {
			text = append(append(text, bytes.TrimRight(line, "\r\n")...), '\n')
		}
	}
	return text, nil
}
