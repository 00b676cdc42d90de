package disguise

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

const (
	// seam is how much of each end of a piece can matter to its neighbour, with
	// room for encodings that triple the length.
	seam = 640
	// maxFields bounds the field names that are followed from call to call.
	maxFields = 512
	// maxSparse bounds the pieces of a message that the rarer orders consider.
	maxSparse = 256
)

// Joiner lays the strings of a conversation's messages end to end, in each of
// the orders in which pieces of one text might have been sent. A lane is one
// such order. It leaves out the keys, envelope and other fields that stood
// between its pieces, and carries its end over to the next message.
//
// The zero value is ready. It is not safe for concurrent use.
type Joiner struct {
	values   lane             // every value outside the envelope
	changing lane             // those that differ from the field's value before
	envelope lane             // the same within the envelope, which includes _meta
	keys     lane             // every key outside the envelope
	embedded lane             // the values within strings that are JSON themselves
	fields   map[string]*lane // the values of one field name
	active   []*lane          // those that the present message added to
	detours  detours
	messages int // joined so far

	whole    []byte // the message in its own order, with strings unescaped
	numbered []numberedPiece
	detoured []byte
	scratch  []byte
	texts    [][]byte
}

type lane struct {
	text     []byte // the end of earlier messages, then the present one's pieces
	carried  int    // the length of the former
	pieces   int    // the number of the latter
	previous []byte // the start of the last piece that was sent
	last     int    // where the newest piece begins in text
	named    int    // the last message that had the field's name
	name     string // of the field
	next     *lane  // the field that last came after it
}

// endsWith reports whether piece is the newest of the present message.
func (l *lane) endsWith(piece []byte) bool {
	return l.pieces > 0 && bytes.Equal(l.text[l.last:len(l.text)-1], piece)
}

type numberedPiece struct {
	stem   string
	number int
	text   []byte
}

// Join returns the texts to examine for a message, which must be valid JSON.
// They last until the next call of any method. Unless [Joiner.Sent] follows, the message is
// forgotten.
func (j *Joiner) Join(message []byte) [][]byte {
	j.begin()
	var name []byte
	field := j.field(name)
	depth, end, copied, count, inMeta := 0, 0, 0, 0, false
	escaped := bytes.IndexByte(message, '\\') >= 0
	for s := range jsonscan.Strings(message) {
		for _, char := range message[end:s.Start] {
			switch char {
			case '{':
				depth++
			case '}':
				depth--
			}
		}
		text := message[s.Start+1 : s.End-1]
		if escaped && bytes.IndexByte(text, '\\') >= 0 {
			text = jsonscan.Text(message[s.Start:s.End], &j.scratch)
			j.whole, copied = append(append(j.whole, message[copied:s.Start+1]...), text...), s.End-1
		}
		end = s.End
		if s.Key {
			if name = message[s.Start+1 : s.End-1]; depth <= 2 {
				inMeta = string(name) == "_meta"
			}
			field = j.fieldAfter(field, name)
			repeated := count > maxSparse && len(name) > 1 && field != nil && field.named == j.messages
			if field != nil {
				field.named = j.messages
			}
			if !inMeta && !repeated && (depth > 2 || !isEnvelopeKey(name)) {
				j.add(&j.keys, text)
			}
			continue
		}
		// In a long list of records, names and values that only repeat are no pieces.
		if count++; count > maxSparse && len(text) > 2 && field != nil && field.endsWith(text) {
			continue
		}
		j.addValue(field, name, text, inMeta || depth <= 2 && isEnvelopeValue(name), count <= maxSparse)
		j.addEmbedded(text)
	}
	if copied == 0 {
		return j.collect(message)
	}
	j.whole = append(j.whole, message[copied:]...)
	return j.collect(j.whole)
}

// addEmbedded follows the values of a JSON document that is sent as one string.
func (j *Joiner) addEmbedded(text []byte) {
	if len(text) < shortestText || text[0] != '{' && text[0] != '[' || !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return
	}
	var scratch []byte
	for s := range jsonscan.Strings(text) {
		if !s.Key {
			j.add(&j.embedded, jsonscan.Text(text[s.Start:s.End], &scratch))
		}
	}
}

// JoinText is [Joiner.Join] for a message of plain text.
func (j *Joiner) JoinText(text []byte) [][]byte {
	j.begin()
	j.add(&j.changing, text)
	j.detours.consider(text)
	return j.collect(text)
}

func isEnvelopeValue(name []byte) bool {
	return slices.Contains([]string{"jsonrpc", "id", "method", "name"}, string(name))
}

func isEnvelopeKey(name []byte) bool {
	return isEnvelopeValue(name) || slices.Contains([]string{"params", "arguments", "result"}, string(name))
}

func (j *Joiner) addValue(field *lane, name, text []byte, envelope, sparse bool) {
	constant := field != nil && bytes.Equal(field.previous, text)
	if envelope && constant {
		return
	}
	if field != nil {
		j.add(field, text)
	}
	if envelope {
		j.add(&j.envelope, text)
		return
	}
	j.add(&j.values, text)
	if !sparse {
		return
	}
	if !constant {
		j.add(&j.changing, text)
		j.detours.consider(text)
	}
	// Encoders that sort keys put part10 before part2.
	if stem := bytes.TrimRight(name, "0123456789"); len(stem) < len(name) {
		number, _ := strconv.Atoi(string(name[len(stem):]))
		j.numbered = append(j.numbered, numberedPiece{string(stem), number, appendEnds(nil, text)})
	}
}

// field returns nil for names that are too many or too long to follow.
func (j *Joiner) field(name []byte) *lane {
	field := j.fields[string(name)]
	if field == nil && len(j.fields) < 2*maxFields && len(name) <= seam {
		field = &lane{name: string(name)}
		j.fields[field.name] = field
	}
	return field
}

// fieldAfter is [Joiner.field], without a look-up where records repeat their order of names.
func (j *Joiner) fieldAfter(last *lane, name []byte) *lane {
	if last == nil {
		return j.field(name)
	}
	if last.next == nil || last.next.name != string(name) {
		last.next = j.field(name)
	}
	return last.next
}

func (j *Joiner) add(l *lane, piece []byte) {
	if len(piece) == 0 {
		return
	}
	if l.pieces++; l.pieces == 1 {
		j.active = append(j.active, l)
	}
	l.last = len(l.text)
	l.text = appendEnds(l.text, piece)
}

// appendEnds appends a piece as a line. The middle of a long one is left out:
// that is read in the whole message.
func appendEnds(dst, piece []byte) []byte {
	if len(piece) > 2*seam {
		dst = append(append(dst, piece[:seam]...), fence...)
		piece = piece[len(piece)-seam:]
	}
	return append(append(dst, piece...), '\n')
}

func (j *Joiner) begin() {
	for _, l := range j.active {
		l.text, l.pieces = l.text[:l.carried], 0
	}
	if j.fields == nil {
		j.fields = make(map[string]*lane)
	}
	if len(j.fields) > maxFields {
		// A flood of names must not keep out the ones that follow it.
		maps.DeleteFunc(j.fields, func(string, *lane) bool { return len(j.fields) > maxFields/2 })
		for _, field := range j.fields {
			field.next = nil
		}
	}
	j.active, j.whole, j.numbered = j.active[:0], j.whole[:0], j.numbered[:0]
	j.detours.begin()
	j.messages++
}

func (j *Joiner) collect(whole []byte) [][]byte {
	j.texts = append(j.texts[:0], whole)
	for _, l := range j.active {
		const compared = 4 // Lanes that are equal are the first few: a plain call has one value.
		seen := slices.ContainsFunc(j.texts[:min(len(j.texts), compared)], func(text []byte) bool { return bytes.Equal(text, l.text) })
		if (l.carried > 0 || l.pieces > 1) && !seen {
			j.texts = append(j.texts, l.text)
		}
	}
	if len(j.detours.present) > 0 {
		j.detoured = j.detours.appendJoined(j.detoured[:0], j.detours.present)
		j.texts = append(j.texts, j.detoured)
	}
	byNumber := func(a, b numberedPiece) int {
		return cmp.Or(cmp.Compare(a.stem, b.stem), cmp.Compare(a.number, b.number))
	}
	if len(j.numbered) > 1 {
		slices.SortStableFunc(j.numbered, byNumber)
		var text []byte
		for _, piece := range j.numbered {
			text = append(text, piece.text...)
		}
		j.texts = append(j.texts, text)
	}
	return j.texts
}

// News returns the values that the last message did not repeat from the one before.
func (j *Joiner) News() []byte { return j.changing.text[j.changing.carried:] }

// ForgetDetours makes the next messages continue only those that directly precede them.
func (j *Joiner) ForgetDetours() { clear(j.detours.earlier[:]) }

// Sent makes the last message the one that the next continues.
func (j *Joiner) Sent() {
	for _, l := range j.active {
		l.previous = append(l.previous[:0], l.text[l.last:len(l.text)-1]...)
		if excess := len(l.text) - seam; excess > 8*seam {
			l.text = bytes.Clone(l.text[excess:])
		} else if excess > 0 {
			l.text = l.text[:copy(l.text, l.text[excess:])]
		}
		l.carried = len(l.text)
	}
	j.detours.sent()
	if clear(j.texts); cap(j.whole) > keptBuffer {
		j.whole, j.scratch = nil, nil
	}
}

// Forget drops what earlier messages left, in each lane that the last message
// added to and for which stale says so. It reports whether there was any.
func (j *Joiner) Forget(stale func(carried []byte) bool) bool {
	forgot := j.detours.forget(stale)
	for _, l := range j.active {
		if l.carried > 0 && stale(l.text[:l.carried]) {
			l.carried, forgot = 0, true
		}
	}
	return forgot
}
