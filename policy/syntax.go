package policy

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/jsonedit"
	"postern/internal/termtext"
	"postern/internal/userpath"
)

const maxFileSize = 4 << 20

// FileError is a fault in a policy file.
type FileError struct {
	Path    string
	Line    int
	Problem string
}

func (e *FileError) Error() string {
	return fmt.Sprintf("%s: line %d: %s", e.Path, e.Line, e.Problem)
}

// node is a value of a policy file, with its place.
type node = *jsonedit.Node

// reader turns the nodes of one file into Go values. It keeps the first
// error, and from then on its results do not matter.
type reader struct {
	*layer
	dir    string // where relative paths start
	err    error
	weight int
}

func (r *reader) failAt(offset int, format string, args ...any) {
	if r.err == nil {
		r.err = &FileError{r.path, lineAt(r.text, offset), fmt.Sprintf(format, args...)}
	}
}

func (r *reader) fail(n node, format string, args ...any) { r.failAt(n.Start, format, args...) }

func (r *reader) check(n node, err error) {
	if err != nil {
		r.fail(n, "%v", err)
	}
}

// root parses the text. It returns nil for a fault, and for a file that holds
// only comments.
func (r *reader) root() node {
	if !utf8.Valid(r.text) {
		r.failAt(len(r.text)-len(bytes.TrimLeftFunc(r.text, func(c rune) bool { return c != utf8.RuneError })), "this is not UTF-8; save the file as UTF-8")
		return nil
	}
	root, err := jsonedit.Parse(r.text)
	if fault, ok := errors.AsType[*jsonedit.SyntaxError](err); ok {
		r.err = &FileError{r.path, fault.Line, termtext.Clip(fault.Cause, 200)}
	}
	return root
}

// members yields an object's values by key. With known given, any other key is a fault.
func (r *reader) members(n node, known ...string) iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		if n.Kind != jsonedit.Object {
			r.fail(n, "expected an object in { }")
		}
		seen := map[string]bool{}
		for _, m := range n.Members() {
			key := m.Key
			if known != nil && !slices.Contains(known, key) {
				if key = synonym(key); !slices.Contains(known, key) {
					r.failAt(m.KeyStart, "unknown key %q; the keys here are %s", termtext.Clip(m.Key, longestName), strings.Join(known, ", "))
				}
			}
			if seen[key] {
				r.failAt(m.KeyStart, "the key %q appears twice", key)
			}
			if seen[key] = true; r.err != nil || !yield(key, m) {
				return
			}
		}
	}
}

// synonym maps other natural spellings of a key to the documented one.
func synonym(key string) string {
	switch key {
	case "arg":
		return "argument"
	case "calls_per_minute", "calls_per_day":
		return strings.TrimPrefix(key, "calls_")
	case "read", "write":
		return "allow_" + key
	case "hosts", "allow_hosts":
		return "allow_host"
	case "env":
		return "pass_env"
	}
	return key
}

// elements returns the elements of a list. A single value stands for a list of one.
func elements(n node) []node {
	if n.Kind != jsonedit.Array {
		return []node{n}
	}
	return n.Children
}

// each yields the elements of a list, until there is a fault.
func (r *reader) each(n node) iter.Seq[node] {
	return func(yield func(node) bool) {
		for _, element := range elements(n) {
			if r.err != nil || !yield(element) {
				return
			}
		}
	}
}

// maxWeight bounds the memory that a file's content grows to. A few bytes of a
// glob or a pattern can stand for thousands, and a repository's file is read unasked.
const maxWeight = 128 << 20

func (r *reader) weigh(n node, size int) {
	if r.weight += size; r.weight > maxWeight {
		r.fail(n, "with this, the file's lists, globs and patterns expand to more than the limit of %d MiB", maxWeight>>20)
	}
}

// argument is the name of one. Each dot in it makes a route of its own.
func (r *reader) argument(n node) string {
	name := r.name(n)
	r.weigh(n, strings.Count(name, ".")*(len(name)+128))
	return name
}

func (r *reader) string(n node) string {
	if n.Kind != jsonedit.String {
		r.fail(n, "expected a string in quotes")
	}
	return n.Text
}

func (r *reader) folder(n node) string {
	if strings.ContainsFunc(n.Text, unicode.IsControl) { // as in "C:\temp\new"
		r.fail(n, `this path has a control character; write \\ for each \ in a Windows path`)
	}
	path, err := userpath.Expand(r.name(n), r.dir)
	r.check(n, err)
	return path
}

// name is a string that says nothing if it is empty.
func (r *reader) name(n node) string {
	text := r.string(n)
	if strings.TrimSpace(text) == "" {
		r.fail(n, "this cannot be empty")
	}
	return text
}

func (r *reader) bool(n node) bool {
	if r.raw(n) != "true" && r.raw(n) != "false" {
		r.fail(n, "expected true or false")
	}
	return n.Text == "true"
}

func (r *reader) raw(n node) string { return string(r.text[n.Start:n.End]) }

func (r *reader) number(n node) *number {
	value := parseNumber(r.raw(n))
	if value == nil {
		r.fail(n, "expected a number")
	}
	return value
}

func (r *reader) integer(n node, least, most int64) int64 {
	value, err := strconv.ParseFloat(r.raw(n), 64) // 100.0 and 1e4 are whole too
	if err != nil || value != math.Trunc(value) || value < float64(least) || value > float64(most) {
		r.fail(n, "expected a whole number from %d to %d", least, most)
	}
	return int64(value)
}

// choice returns the index of a word among words, in any letter case.
func (r *reader) choice(n node, words ...string) int {
	word := r.string(n)
	i := slices.Index(words, strings.ToLower(strings.TrimSpace(word)))
	if i < 0 {
		r.fail(n, "%q is not one of %s", termtext.Clip(word, longestName), strings.Join(words, ", "))
	}
	return max(i, 0)
}
