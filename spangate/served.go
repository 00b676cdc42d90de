package spangate

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"postern/spangate/disguise"
	"postern/spangate/fingerprint"
)

// served is the text that may leave. It is fixed when the tripwire is armed,
// and is judged by content: it passes even where other files repeat it.
type served struct {
	leaves  []Leaf
	texts   [][]byte
	symbols [][]byte
	sums    map[uint64]bool // the known windows that lie within the texts
}

func (s *served) add(span Span, text []byte) {
	s.leaves = append(s.leaves, leafOf(span, text))
	s.texts = append(s.texts, text)
	s.symbols = append(s.symbols, fingerprint.Normalize(nil, text))
}

// readServed takes the spans that c names, and those of its receipt that still
// hold the text that was signed.
func readServed(c Config, root string) (*served, error) {
	files := source{root: root}
	var spans []Span
	for _, span := range c.Spans {
		var err error
		if span.Path, err = below(root, span.Path); err == nil {
			err = files.load(span.Path)
		}
		if err == nil && (span.Start < 1 || span.Start > min(span.End, files.lines)) {
			err = fmt.Errorf("%s has %d lines, and none of %d-%d", span.Path, files.lines, span.Start, span.End)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot serve a span: %w", err)
		}
		span.End = min(span.End, files.lines)
		spans = append(spans, span)
	}
	if c.Receipt != nil {
		if err := c.Receipt.Verify(c.Signers...); err != nil {
			return nil, fmt.Errorf("cannot serve the receipt: %w", err)
		}
		if c.Receipt.Proof != nil {
			return nil, errors.New("cannot serve a proof; give the receipt that it was made from")
		}
		for _, leaf := range c.Receipt.Spans {
			if err := files.match(leaf); err != nil {
				c.warnf("%s no longer matches the receipt and is not served: %v; run 'postern select' again", leaf.Span, err)
			} else {
				spans = append(spans, leaf.Span)
			}
		}
	}
	s := new(served)
	for _, span := range merge(spans) {
		text, err := files.text(span)
		if err != nil {
			return nil, err
		}
		s.add(span, text)
	}
	return s, nil
}

// learn notes the windows of a table that the served text holds in any reading.
func (s *served) learn(table *fingerprint.Table) {
	if s.sums == nil {
		s.sums = make(map[uint64]bool)
	}
	var unwrapper disguise.Unwrapper
	for _, text := range s.texts {
		// A text beyond the bound is refused whenever it is sent.
		_ = unwrapper.Unwrap([][]byte{text}, func(symbols []byte) bool {
			for window := range table.Matches(symbols) {
				s.sums[window.Sum()] = true
			}
			return true
		})
	}
}

// holds reports whether symbols lie within one served span.
func (s *served) holds(symbols []byte) bool {
	return slices.ContainsFunc(s.symbols, func(span []byte) bool { return bytes.Contains(span, symbols) })
}

// overhangs reports whether a matched window lies mostly over the ends of served
// spans, and if so counts it as served. What follows a span in a message, such
// as the next span, often starts as the lines that follow it in its file do.
func (s *served) overhangs(window fingerprint.Window, symbols []byte) bool {
	head, tail := 0, 0
	for _, span := range s.symbols {
		for n := min(len(span), len(symbols)); n > min(head, tail); n-- {
			if n > head && bytes.HasSuffix(span, symbols[:n]) {
				head = n
			}
			if n > tail && bytes.HasPrefix(span, symbols[len(symbols)-n:]) {
				tail = n
			}
		}
	}
	if 2*(head+tail) < len(symbols) {
		return false
	}
	s.sums[window.Sum()] = true
	return true
}
