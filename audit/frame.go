package audit

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// frame is what every line has in fixed places. Its slices alias the line.
type frame struct {
	seq      uint64
	lineType []byte
	members  []byte // the type's own, from the comma before the first
	prev     []byte // in hex
	unsigned []byte // the line up to its signature
	sig      []byte // in hex; nil if the line has none
}

// parseFrame takes a line apart, without looking at the JSON in between: only
// a signature gives that any weight.
func parseFrame(line []byte) (f frame, ok bool) {
	if f.unsigned, ok = cutSuffix(line, lineEnd); !ok {
		return f, false
	}
	rest, prev, ok := cutLast(f.unsigned, prevOpen, prevSize)
	if !ok {
		if f.unsigned, f.sig, ok = cutLast(f.unsigned, sigOpen, sigSize); !ok {
			return f, false
		}
		if rest, prev, ok = cutLast(f.unsigned, prevOpen, prevSize); !ok {
			return f, false
		}
	}
	f.prev = prev
	if f.seq, rest, ok = cutNumber(rest, `{"seq":`); !ok {
		return f, false
	}
	if _, rest, ok = cutWord(rest, `,"time":"`); !ok {
		return f, false
	}
	f.lineType, f.members, ok = cutWord(rest, `,"type":"`)
	return f, ok
}

func (f *frame) is(lineType string) bool { return string(f.lineType) == lineType }

func (f *frame) follows(tip Hash) bool { return isHexOf(f.prev, tip[:]) }

func (f *frame) signedBy(key PublicKey) bool {
	sig, err := hex.AppendDecode(nil, f.sig)
	message := signedMessage(f.unsigned)
	// No later line may vouch for this one, so even the case of its digits counts.
	return err == nil && isHexOf(f.sig, sig) && ed25519.Verify(key[:], message[:], sig)
}

func isHexOf(text, value []byte) bool {
	var digits [2 * ed25519.SignatureSize]byte
	return bytes.Equal(text, digits[:hex.Encode(digits[:], value)])
}

func cutPrefix(text []byte, prefix string) ([]byte, bool) {
	if len(text) < len(prefix) || string(text[:len(prefix)]) != prefix {
		return text, false
	}
	return text[len(prefix):], true
}

func cutSuffix(text []byte, suffix string) ([]byte, bool) {
	end := len(text) - len(suffix)
	if end < 0 || string(text[end:]) != suffix {
		return text, false
	}
	return text[:end], true
}

// cutLast removes a last member of a fixed size, whose value is a string.
func cutLast(text []byte, open string, size int) (rest, value []byte, ok bool) {
	start := len(text) - size
	if start < 0 || text[len(text)-1] != '"' {
		return text, nil, false
	}
	if value, ok = cutPrefix(text[start:len(text)-1], open); !ok {
		return text, nil, false
	}
	return text[:start], value, true
}

// cutWord removes a first member whose value is a string without escapes.
func cutWord(text []byte, open string) (word, rest []byte, ok bool) {
	rest, ok = cutPrefix(text, open)
	end := bytes.IndexByte(rest, '"')
	if !ok || end < 0 {
		return nil, text, false
	}
	return rest[:end], rest[end+1:], true
}

// cutNumber removes a first member whose value is a positive integer.
func cutNumber(text []byte, open string) (n uint64, rest []byte, ok bool) {
	const mostDigits = 18
	rest, ok = cutPrefix(text, open)
	digits := 0
	for digits < min(len(rest), mostDigits) && '0' <= rest[digits] && rest[digits] <= '9' {
		n = 10*n + uint64(rest[digits]-'0')
		digits++
	}
	return n, rest[digits:], ok && digits > 0 && rest[0] != '0'
}

// firstLine returns text up to and with its first line feed, or all of it.
func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// lastLine returns the last line of text, which ends with a line feed.
func lastLine(text []byte) []byte { return text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:] }

// LooksLikeLog reports whether a file that starts with these bytes is meant as a log.
func LooksLikeLog(start []byte) bool { return bytes.HasPrefix(start, []byte(`{"seq":`)) }

// couldBeTorn reports whether a crash can have left text where line seq should
// be: an unfinished object, and after a power loss perhaps zero bytes; or that
// whole line but for its line feed. With anything in place of that, it was changed.
func couldBeTorn(text []byte, seq uint64) bool {
	part := bytes.TrimRight(text, "\x00")
	if len(part) == 0 || part[0] != '{' {
		return len(part) == 0
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(part), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	value, err := decoder.ReadValue()
	if err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	number, _, _ := cutNumber(text, `{"seq":`)
	return len(value) == len(text) && number == seq
}
