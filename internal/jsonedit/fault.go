package jsonedit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// SyntaxError is a fault at a place in a text. Lines and columns count
// characters, from 1.
type SyntaxError struct {
	Line, Column int
	Cause        string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// ErrorAt describes a fault at a byte offset.
func ErrorAt(text []byte, offset int, cause string) *SyntaxError {
	before := text[:min(offset, len(text))]
	line := before[bytes.LastIndexAny(before, "\r\n")+1:]
	breaks := bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
	return &SyntaxError{breaks + 1, utf8.RuneCount(line) + 1, cause}
}

// Pasted names the fault that rest starts with, in any syntax, if it is one that
// comes of copying from a page or of saving in another way. Otherwise it is empty.
func Pasted(rest []byte) string {
	switch first, size := utf8.DecodeRune(rest); {
	case bytes.HasPrefix(rest, []byte("```")):
		return "a Markdown code fence; remove the lines with ```"
	case first == 0:
		return "a zero byte; save the file as UTF-8"
	case size > 1 && unicode.In(first, unicode.Z, unicode.Cf):
		return fmt.Sprintf("an invisible character (%U); delete it, or type a plain space", first)
	}
	return ""
}

// explain restates the decoder's error. It never quotes a value, which may be a secret.
func (p *parser) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	at, token := int(syntax.ByteOffset), p.next()
	first, _ := utf8.DecodeRune(p.plain[min(at, token):])
	cause := syntax.Err.Error()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return ErrorAt(p.text, len(p.text), "the file ends before a quote, bracket or brace is closed")
	case strings.ContainsRune("'“”„‘’", first):
		cause = fmt.Sprintf(`JSON needs straight double quotes ("), not %c`, first)
	case Pasted(p.plain[min(at, token):]) != "":
		cause = Pasted(p.plain[min(at, token):])
	case unicode.IsLetter(first):
		cause = "a word without double quotes"
	case first != '"' || at <= token:
	case at == LineEnd(p.plain, at):
		cause = "this string is not closed on its line"
	default:
		cause = `this string has a control character or a lone backslash; write \\ for each \ in a Windows path`
	}
	return ErrorAt(p.text, min(at, token), cause)
}
