package scan

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDefinitionSize is twice what the lock pins, for a file that is indented widely.
const maxDefinitionSize = 4 << 20

var errTooLarge = errors.New("it is larger than the limit of 4 MiB")

// subject is what is being scanned, and what was found in it so far.
type subject struct {
	name, description string
	isServer          bool
	// names are the tool's own, and inputs its parameters and their set values.
	names, inputs []string
	passages      []passage
	findings      []Finding
	// strayest is the score of the sentence that the stray-order finding quotes.
	strayest int
}

// passage is one string of a definition.
type passage struct {
	text, field string
	// isName marks an identifier, whose parts are read as words.
	isName bool
}

func readTool(definition []byte) *subject {
	tool, err := readDefinition(definition)
	if err != nil {
		tool.report(RuleMalformed, High, "is not a valid tool definition", "", err.Error())
	}
	return tool
}

func readDefinition(definition []byte) (*subject, error) {
	// A longer pointer helps nobody, and would cost its length for each string below it.
	const deepestField, longestField = 12, 512
	tool := new(subject)
	if len(definition) > maxDefinitionSize {
		return tool, errTooLarge
	}
	// A JavaScript client reads half a surrogate pair, so the scan has to.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(definition), jsontext.AllowInvalidUTF8(true))
	if decoder.PeekKind() != '{' {
		return tool, errors.New("it is not a JSON object")
	}
	for field, deepest := "", deepestField; ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return tool, nil
		} else if err != nil {
			return tool, err
		}
		if token.Kind() != '"' {
			continue
		}
		text := token.String()
		container, length := decoder.StackIndex(decoder.StackDepth())
		isKey := container == '{' && length%2 == 1
		if isSchemaKeyword(text) {
			continue
		}
		if decoder.StackDepth() <= deepest {
			if field, deepest = string(decoder.StackPointer()), deepestField; len(field) > longestField {
				field, deepest = field[:longestField], max(1, decoder.StackDepth()-1)
			}
		}
		parent := field[:max(0, strings.LastIndexByte(field, '/'))]
		switch {
		case field == "/name" && !isKey:
			tool.name, tool.names = text, []string{text}
		case field == "/description" && !isKey:
			tool.description = strings.TrimSpace(text)
		case isKey && strings.HasSuffix(parent, "/properties"), strings.HasSuffix(parent, "/enum"):
			tool.inputs = append(tool.inputs, text)
		}
		tool.passages = append(tool.passages, passage{text, field, !strings.ContainsAny(text, " /.:")})
	}
}

// isSchemaKeyword spares the scan the strings that make up most of a schema.
func isSchemaKeyword(text string) bool {
	switch text {
	case "type", "string", "number", "integer", "boolean", "object", "array", "null", "properties", "required", "items",
		"default", "enum", "anyOf", "description", "inputSchema", "additionalProperties", "$schema", "annotations":
		return true
	}
	return false
}

// sentences yields each sentence with the one before it in its passage. On the
// way it reports hidden text.
func (t *subject) sentences() iter.Seq2[sentence, sentence] {
	return func(yield func(s, previous sentence) bool) {
		firstWord, _, _ := strings.Cut(t.description, " ")
		reader := newReader(t.names, t.inputs, firstWord+" "+spaced(t.name))
		named := sync.OnceValue(func() topic { return t.topic(reader, "") })
		summarized := sync.OnceValue(func() topic { return t.topic(reader, t.description) })
		var notes int // the strings beside the description that are more than a name
		for _, p := range t.passages {
			if !p.isName && t.isNote(p) {
				notes++
			}
		}
		for _, p := range t.passages {
			for _, text := range t.reveal(p) {
				at := t.place(p, countSentences(text, mostCounted), notes)
				var previous sentence
				for s := range reader.sentences(text, p.isName) {
					if s.place, s.about = at, summarized; s.first && !at.inNote {
						s.about = named // the summary cannot vouch for itself
					}
					if !yield(s, previous) {
						return
					}
					previous = s
				}
			}
		}
	}
}

func (t *subject) isNote(p passage) bool { return !t.isServer && p.field != "/description" }

// place describes a passage of some sentences, in a definition with some notes.
func (t *subject) place(p passage, sentences, notes int) place {
	at := place{
		field: p.field, inSchema: strings.HasPrefix(p.field, "/inputSchema/"), inName: p.isName, aboutServer: t.isServer,
		inNote: t.isNote(p), alone: sentences == 1, allowance: allowance(sentences),
	}
	switch {
	case t.isServer: // instructions exist to direct the model
		at.allowance += allowance(mostCounted)
	case at.inNote:
		at.allowance = noteAllowance + allowance(sentences+notes)
	}
	return at
}
