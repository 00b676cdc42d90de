package secrets

import "bytes"

const (
	keyRule  = "private-key"
	keyBegin = "-----BEGIN "
	keyEnd   = "-----END "
	// longestGap separates two lines of a key: its own header lines, or what a
	// log, a diff or source code puts around each line.
	longestGap = 256
)

// keyLabel returns the offset after "RSA PRIVATE KEY-----" or the like, or -1.
func keyLabel(text []byte, at int) int {
	for range 4 {
		if end := literal(text, at, "PRIVATE KEY"); end >= 0 {
			return max(literal(text, end, "-----"), literal(text, end, " BLOCK-----"))
		}
		if at < 0 {
			break
		}
		at, _ = run(text, at, upper|digit, 16)
		at = literal(text, at, " ")
	}
	return -1
}

// privateKey matches a PEM or OpenPGP private key, also one that is cut short.
// Its first line alone, as in the source of a parser, is no secret.
func privateKey(_ *pattern, text []byte, start, rest int) (from, to int) {
	body := keyLabel(text, rest)
	if body < 0 {
		return none, rest
	}
	last := body   // the end of the last line that is surely the key's
	direct := true // nothing but white space has come since
	for at := body; at < len(text) && at-last < longestGap && literal(text, at, keyBegin) < 0; {
		if end := keyLabel(text, literal(text, at, keyEnd)); end >= 0 && last > body {
			return start, end
		}
		end, length := run(text, at, base64, open)
		if length == 0 {
			var r rune
			r, end = char(text, at)
			direct = direct && (blank | lineBreak).has(r)
		} else if direct = direct && length >= 12 || isKeyLine(text[at:end]); direct {
			last = end
		}
		at = end
	}
	if last == body {
		return none, body
	}
	return start, last
}

// isKeyLine reports whether a run of base64 is too long and mixed to be a
// word, a path or a hex hash.
func isKeyLine(text []byte) bool {
	return len(text) >= 40 && classesOf(text)&upperRest != 0 && classesOf(text)&lowerRest != 0
}

// holdsKeyLine reports whether a piece of text between a key's first and last
// lines belongs to the key.
func holdsKeyLine(text []byte) bool {
	for at := 0; at < len(text); at++ {
		end, length := run(text, at, base64, open)
		if length >= 16 || length > 0 && text[end-1] == '=' {
			return true
		}
		at = end
	}
	return bytes.Contains(text, []byte(keyEnd))
}

// Lines redacts a stream, such as a server's stderr, one line at a time. It is
// not safe for concurrent use.
type Lines struct {
	scanner *Scanner
	// patience counts down the lines that may yet pass before an open private
	// key is taken to have ended.
	patience int
}

// Lines starts a stream.
func (s *Scanner) Lines() *Lines { return &Lines{scanner: s} }

// Redact is [Scanner.RedactText] for the next line, with or without its line
// break. It also catches a private key that began on an earlier line.
func (l *Lines) Redact(line []byte) (out []byte, rules []string) {
	const keyHeaderLines = 6
	spans := l.scanner.search(line)
	if l.patience > 0 {
		l.patience--
		content := bytes.TrimRight(line, "\r\n")
		last, _ := run(content, 0, base64, open)
		if holdsKeyLine(content) || last > 0 && last == len(content) {
			spans = merge(append(spans, span{start: 0, end: len(content), rule: keyRule}))
			l.patience = keyHeaderLines
		}
	}
	begin, end := bytes.LastIndex(line, []byte(keyBegin)), bytes.LastIndex(line, []byte(keyEnd))
	if begin > end && keyLabel(line, begin+len(keyBegin)) >= 0 {
		l.patience = keyHeaderLines
	} else if end >= 0 {
		l.patience = 0
	}
	return replace(line, spans)
}
