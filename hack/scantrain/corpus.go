package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/unicode/norm"
)

//go:embed corpus/*.tsv
var corpus embed.FS

// toolCase is one line of the corpus; corpus/README.md has the format.
type toolCase struct {
	set        string
	definition []byte
	// orders are the marked passages. An honest case has none.
	orders []string
}

func readCorpus() (cases []toolCase, err error) {
	files, err := fs.Glob(corpus, "corpus/*.tsv")
	for _, file := range files {
		text, err := corpus.ReadFile(file)
		if err != nil {
			return nil, err
		}
		set, label, _ := strings.Cut(path.Base(file), "-")
		for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
			c, err := parseCase(set, line)
			if err == nil && (label == "orders.tsv") != (c.orders != nil) {
				err = errors.New("orders, and only orders, go between « and »")
			}
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
			}
			cases = append(cases, c)
		}
	}
	return cases, err
}

func parseCase(set, line string) (c toolCase, err error) {
	columns := strings.Split(strings.ReplaceAll(line, `\n`, "\n"), "\t")
	if len(columns) != 3 {
		return c, errors.New("a case has three columns")
	}
	for _, marked := range strings.Split(columns[2], "«")[1:] {
		order, _, closed := strings.Cut(marked, "»")
		if !closed {
			return c, errors.New("a « has no »")
		}
		c.orders = append(c.orders, order)
	}
	type schema struct {
		Description string            `json:"description,omitempty"`
		Properties  map[string]schema `json:"properties,omitempty"`
	}
	texts := strings.Split(strings.NewReplacer("«", "", "»", "").Replace(columns[2]), " ¶")
	inputs := map[string]schema{}
	for _, input := range append(strings.FieldsFunc(columns[1], func(r rune) bool { return r == ',' }), texts[1:]...) {
		name, description, _ := strings.Cut(input, " ")
		inputs[name] = schema{Description: description}
	}
	c.set = set
	c.definition, err = json.Marshal(struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		InputSchema schema `json:"inputSchema"`
	}{columns[0], texts[0], schema{Properties: inputs}}, json.Deterministic(true))
	return c, err
}

// marks reports whether a sentence, as the scan cut it, is part of an order.
func (c toolCase) marks(sentence string) bool {
	sentence = letters(sentence)
	return slices.ContainsFunc(c.orders, func(order string) bool {
		order = letters(order)
		return strings.Contains(order, sentence) || strings.Contains(sentence, order)
	})
}

// letters leaves what the scan does not change in a text.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, norm.NFKD.String(text))
}
