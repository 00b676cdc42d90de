package audit

import (
	"bytes"
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Record is any line of a log, as read. Which fields are set depends on its Type.
type Record struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Type string    `json:"type"`

	Verdict   string         `json:"verdict,omitempty"`
	NoReply   bool           `json:"noreply,omitzero"`
	Origin    string         `json:"origin,omitempty"`
	Server    string         `json:"server,omitempty"`
	Method    string         `json:"method,omitempty"`
	Tool      string         `json:"tool,omitempty"`
	Rule      string         `json:"rule,omitempty"`
	Spend     *Spend         `json:"spend,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Digest    Hash           `json:"digest,omitzero"`

	Of       uint64   `json:"of,omitzero"`
	Status   string   `json:"status,omitempty"`
	Micros   int64    `json:"duration_us,omitzero"`
	Redacted []string `json:"redacted,omitempty"`

	Kind     string `json:"kind,omitempty"`
	Host     string `json:"host,omitempty"`
	Port     int    `json:"port,omitzero"`
	Sent     int64  `json:"sent,omitzero"`
	Received int64  `json:"received,omitzero"`
	Path     string `json:"path,omitempty"`
	Detail   string `json:"detail,omitempty"`
	Count    int64  `json:"count,omitzero"`

	Reason string `json:"reason,omitempty"`
}

// Awaits reports whether the record is a decision that an outcome must follow.
func (r *Record) Awaits() bool { return r.Type == TypeDecision && r.Verdict == Allow && !r.NoReply }

// Seal is what the last line of a log says.
type Seal struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason,omitempty"`
	// A late seal was added by [SealInterrupted]. The log then had Found lines,
	// and its writer had signed the first Signed of them.
	Late   bool   `json:"late,omitzero"`
	Found  uint64 `json:"found,omitzero"`
	Signed uint64 `json:"signed,omitzero"`
	Torn   string `json:"torn,omitempty"` // the unfinished line that it replaced
}

// decode reads a line. Stored arguments may hold what their sender's JSON allowed.
func decode[T any](line []byte, into *T) error {
	return json.Unmarshal(line, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Line is one line of a log. Its text is valid until the [Reader] reads on.
type Line struct {
	Number   uint64
	Text     []byte // with its line feed
	Verified bool   // the session's own signature vouches for it
}

// Record decodes the line.
func (l Line) Record() (record Record, err error) {
	err = decode(l.Text, &record)
	return record, err
}

// Block is a run of whole lines.
type Block struct {
	text    []byte
	before  uint64 // the number of lines before it
	vouched uint64
	seal    *Seal
}

// Lines yields the block's lines in order.
func (b Block) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		number := b.before
		for text := range bytes.Lines(b.text) {
			number++
			adopted := b.seal != nil && b.seal.Signed < number && number <= b.seal.Found
			if !yield(Line{number, text, number <= b.vouched && !adopted}) {
				return
			}
		}
	}
}
