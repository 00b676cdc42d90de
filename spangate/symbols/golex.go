package symbols

import (
	"bytes"
	"unicode/utf8"
)

// appendSkeleton appends Go source without what is inside braces, comments and
// long strings. Every line keeps its number.
func appendSkeleton(dst, text []byte) []byte {
	const longestImport = 256
	depth, copied := 0, 0
	// omit leaves out text[from:to], but for its line breaks.
	omit := func(from, to int) {
		dst = append(dst, text[copied:from]...)
		for range bytes.Count(text[from:to], []byte("\n")) {
			dst = append(dst, '\n')
		}
		copied = to
	}
	opened := 0
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case structural[char] == 0:
		case char == '{':
			if depth++; depth == 1 {
				opened = i + 1
			}
		case char == '}':
			if depth == 1 {
				omit(opened, i)
			}
			depth = max(0, depth-1)
		default:
			from, to, end := literal(text, i)
			if depth == 0 && (char == '/' || to-from > longestImport) {
				omit(from, to)
			}
			i = end - 1
		}
	}
	return append(dst, text[copied:]...)
}

var structural = [256]byte{'{': 1, '}': 1, '"': 1, '\'': 1, '`': 1, '/': 1}

// literal reads the comment, string or rune at text[start]. Its content is
// text[from:to], and it ends before end. A lone slash has no content.
func literal(text []byte, start int) (from, to, end int) {
	from, closer := start+1, text[start:start+1]
	switch rest := text[start:]; {
	case rest[0] == '`':
	case bytes.HasPrefix(rest, []byte("//")):
		from, closer = start+2, []byte("\n")
	case bytes.HasPrefix(rest, []byte("/*")):
		from, closer = start+2, []byte("*/")
	case rest[0] == '/':
		return from, from, from
	default:
		for to = from; to < len(text) && text[to] != rest[0] && text[to] != '\n'; to++ {
			if text[to] == '\\' {
				to++
			}
		}
		return from, min(to, len(text)), min(to+1, len(text))
	}
	length := bytes.Index(text[from:], closer)
	if length < 0 {
		return from, len(text), len(text)
	}
	return from, from + length, from + length + len(closer)
}

// scan collects the references in the text of a declaration. A name that is
// declared anywhere in it counts as local from there on, which spares resolving
// scopes.
func (p *GoParser) scan(text []byte) {
	for i := 0; i < len(text); {
		char := text[i]
		switch {
		case isNamePart(char):
		case structural[char] != 0 && char < '{':
			_, _, i = literal(text, i)
			continue
		default:
			i++
			continue
		}
		start := i
		i = nameEnd(text, i)
		if char <= '9' {
			continue
		}
		name, rest := text[start:i], text[i:]
		if followsDot(text[:start]) {
			p.refs.add(Member(name))
			continue
		}
		ref := Plain(name)
		if len(rest) > 1 && rest[0] == '.' && isNamePart(rest[1]) {
			owner, known := p.owner, string(name) == p.receiver
			if !known && !p.refs.hides(ref) {
				owner, known = p.imports[ref]
			}
			if known {
				start, i = i+1, nameEnd(text, i+1)
				p.refs.add(Qualified(owner, text[start:i]))
				continue
			}
		}
		switch {
		case p.refs.has(ref):
		case isReserved(name) || declares(rest):
			p.refs.hide(ref)
		default:
			p.refs.add(ref)
		}
	}
}

func isNamePart(char byte) bool {
	return char|0x20-'a' < 26 || char-'0' < 10 || char == '_' || char >= utf8.RuneSelf
}

func nameEnd(text []byte, i int) int {
	for i < len(text) && isNamePart(text[i]) {
		i++
	}
	return i
}

func followsDot(before []byte) bool {
	i := len(before) - 1
	for i >= 0 && before[i] <= ' ' {
		i--
	}
	// Across lines a dot may as well end a comment, unless it follows a call.
	return i > 0 && before[i] == '.' && before[i-1] != '.' && (i == len(before)-1 || before[i-1] == ')')
}

// declares reports whether the name before rest is being declared: a type
// follows it, or := follows the list that it is in.
func declares(rest []byte) bool {
	const longestList = 120
	rest = rest[:min(len(rest), longestList)]
	i := 0
	for i < len(rest) && (rest[i] == ' ' || rest[i] == '\t') {
		i++
	}
	if i > 0 && i+1 < len(rest) && (isNamePart(rest[i]) || rest[i] == '[' || rest[i] == '*' && rest[i+1] != ' ' && rest[i+1] != '=') {
		return true
	}
	for i < len(rest) && (rest[i] == ',' || rest[i] == ' ' || isNamePart(rest[i])) {
		i++
	}
	return bytes.HasPrefix(rest[i:], []byte(":="))
}

// isReserved knows the commonest names that no file declares, to keep them out of the index.
func isReserved(name []byte) bool {
	switch string(name) {
	case "break", "case", "chan", "const", "continue", "default", "defer", "else", "for", "func", "go", "if", "interface",
		"map", "range", "return", "struct", "switch", "type", "var", "_", "nil", "true", "false", "iota",
		"any", "bool", "byte", "error", "int", "int32", "int64", "string", "uint32", "uint64", "uintptr", "append", "len", "make", "panic":
		return true
	}
	return false
}
