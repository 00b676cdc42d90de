package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/audit"
	"postern/internal/termtext"
)

// Text is a [Sink] for a terminal. Its columns have fixed widths, so that the
// first row need not wait for the last. The first column is Postern's alone: a
// ! there marks a row that is not verified, and no text in a log can fake or hide it.
type Text struct {
	out  *bufio.Writer
	line []byte
	Rows int
}

func NewText(to io.Writer) *Text { return &Text{out: bufio.NewWriterSize(to, 64<<10)} }

const (
	maxCell = 200 // bytes
	maxNote = 400
)

func (t *Text) Row(r *Row) error {
	if t.Rows++; t.Rows == 1 {
		t.line = append(t.line[:0], "  TIME                 "...)
		t.cells("SERVER", "TOOL", "VERDICT", "RULE", "OUTCOME", "DURATION", "")
		if err := t.endLine(); err != nil {
			return err
		}
	}
	mark, warning := "  ", ""
	if !r.Verified && r.State != audit.Open {
		mark, warning = "! ", "UNVERIFIED"
	}
	t.line = append(t.line[:0], mark...)
	switch r.Type {
	case RowSession:
		t.time(r.Time)
		t.cell(r.Server, 16)
		t.cell(join("; ", warning, "session "+r.Session, r.Detail), 0)
	case RowEnd:
		t.time(r.Time)
		t.cell(r.Server, 16)
		if r.State != audit.Open {
			warning = string(r.Status)
		}
		t.cell(join(": ", warning, r.Detail), 0)
	default:
		t.time(r.Time)
		t.cells(r.Server, r.Name(), r.Verdict, r.Rule, r.Outcome, brief(r.Duration()), join("; ", warning, r.Note()))
	}
	return t.endLine()
}

func (t *Text) Flush() error { return t.out.Flush() }

func (t *Text) time(when time.Time) {
	if when.IsZero() {
		t.cell("", len(time.DateTime))
		return
	}
	t.line = append(when.Local().AppendFormat(t.line, time.DateTime), "  "...)
}

func (t *Text) cells(cells ...string) {
	for i, width := range [...]int{16, 26, 7, 16, 10, 8, 0} {
		t.cell(cells[i], width)
	}
}

// cell adds text, padded to width; the last cell has none.
func (t *Text) cell(text string, width int) {
	limit := maxCell
	if width == 0 {
		limit = maxNote
	}
	text = termtext.Clip(text, limit)
	t.line = append(t.line, text...)
	for range max(width-utf8.RuneCountInString(text), 0) + 2 {
		t.line = append(t.line, ' ')
	}
}

func (t *Text) endLine() error {
	_, err := t.out.Write(append(bytes.TrimRight(t.line, " "), '\n'))
	return err
}

// JSON is a [Sink] that writes a row a line: as one array, or as JSON Lines
// when there will be no end.
type JSON struct {
	out   *bufio.Writer
	lines bool
	rows  int
}

func NewJSON(to io.Writer, lines bool) *JSON {
	return &JSON{out: bufio.NewWriterSize(to, 64<<10), lines: lines}
}

func (j *JSON) Row(r *Row) error {
	text, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return err
	}
	text = termtext.JSON(text)
	switch j.rows++; {
	case j.lines:
		text = append(text, '\n')
	case j.rows == 1:
		text = append([]byte("[\n"), text...)
	default:
		text = append([]byte(",\n"), text...)
	}
	_, err = j.out.Write(text)
	return err
}

func (j *JSON) Flush() error { return j.out.Flush() }

// Close ends the array.
func (j *JSON) Close() error {
	switch {
	case j.lines:
	case j.rows == 0:
		fmt.Fprint(j.out, "[]\n")
	default:
		fmt.Fprint(j.out, "\n]\n")
	}
	return j.Flush()
}
