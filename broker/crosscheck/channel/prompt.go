package channel

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"postern/internal/jsonscan"
)

// Prompt is what a model is asked.
type Prompt struct {
	System string
	User   []byte
	Schema string // JSON Schema of the reply
}

// whole is the prompt for a channel that takes one text.
func (p Prompt) whole() io.Reader {
	return io.MultiReader(strings.NewReader(p.System+"\n\n"), bytes.NewReader(p.User))
}

// schema is Schema in the form that the SDKs take.
func (p Prompt) schema() (schema map[string]any) {
	_ = json.Unmarshal([]byte(p.Schema), &schema) // a constant of the caller's
	return schema
}

// userText stands for User in an SDK's parameters. The SDKs copy a text again
// at each level of their types, which for large evidence is most of a check's cost.
const userText = "(the user's text)"

// body encodes an SDK's parameters, with User in the place of userText.
func (p Prompt) body(params json.Marshaler) []byte {
	encoded, _ := params.MarshalJSON() // they hold only strings and the schema
	before, after, _ := bytes.Cut(encoded, []byte(`"`+userText+`"`))
	body := append(make([]byte, 0, len(encoded)+len(p.User)*9/8), before...)
	return append(jsonscan.AppendQuote(body, p.User), after...)
}
