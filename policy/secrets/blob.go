package secrets

import (
	"bytes"
	stdbase64 "encoding/base64"
	"slices"
	"unicode/utf8"

	"postern/internal/textfile"
)

// blobRule is that of the pattern that finds the base64 content of a resource.
// Servers send a file that way whenever they do not know it to be text.
const blobRule = "blob"

// blob matches base64 that starts like text.
func blob(p *pattern, text []byte, _, rest int) (from, to int) {
	const sample = 512
	from, quoted := afterAssignment(text, rest)
	if !quoted {
		return none, rest
	}
	if head, length := run(text, from, p.body, sample); length < p.min || bytes.IndexByte(blobContent(text[from:head]), 0) >= 0 {
		return none, head
	}
	to, _ = run(text, from, p.body, open)
	return from, to
}

// redactBlob returns the span that puts redacted base64 in place of
// text[from:to], if that is a text with secrets.
func (s *Scanner) redactBlob(text []byte, from, to int) (_ span, found bool) {
	content := blobContent(text[from:to])
	if isBinary(content) {
		return span{}, false
	}
	content, rules := s.RedactText(content)
	if rules == nil {
		return span{}, false
	}
	return span{start: from, end: to, rule: blobRule, blob: &redacted{stdbase64.StdEncoding.AppendEncode(nil, content), rules}}, true
}

// redacted is what takes the place of a blob.
type redacted struct {
	text  []byte
	rules []string
}

// isBinary goes by NUL, or by two signs together: a log has control characters,
// and text in an older encoding is not UTF-8.
func isBinary(content []byte) bool {
	isControl := func(c byte) bool { return c < '\a' || c > '\r' && c < ' ' && c != '\x1b' }
	return bytes.IndexByte(content, 0) >= 0 || slices.ContainsFunc(content, isControl) && !utf8.Valid(content)
}

// blobContent turns text with a byte order mark into UTF-8 with one, in which a
// marker can be read and is recognised when it is written back.
func blobContent(encoded []byte) []byte {
	content := decodeBase64(encoded)
	if text, err := textfile.Decode(content); err == nil && !bytes.Equal(text, content) {
		return append([]byte("\ufeff"), text...)
	}
	return content
}

// decodeBase64 reads through escapes and line breaks, as far as the text is valid.
func decodeBase64(text []byte) []byte {
	if bytes.IndexByte(text, '\\') >= 0 {
		plain := make([]byte, 0, len(text))
		for r, at := char(text, 0); r != endOfText; r, at = char(text, at) {
			plain = append(plain, byte(r))
		}
		text = plain
	}
	content, _ := stdbase64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n"))
	return content
}
