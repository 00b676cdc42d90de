package shell

import (
	"strings"
	"unicode"
)

// Tables in this package are strings of words that spaces divide. They cost
// nothing at process start, and are short enough to search.

// listed reports whether word is one of the words in list.
func listed(list, word string) bool {
	if word == "" || strings.ContainsAny(word, " \t\n") {
		return false
	}
	for from := 0; ; {
		at := strings.Index(list[from:], word)
		if at < 0 {
			return false
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || list[start-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return true
		}
		from = start + 1
	}
}

// fits is [listed] for a list of wildcards.
func fits(list, word string) bool {
	for pattern := range strings.FieldsSeq(list) {
		if wildcard(pattern, word) {
			return true
		}
	}
	return false
}

// oneOf reports whether word fits one of the wildcards that | divides.
func oneOf(choices, word string) bool {
	for pattern := range strings.SplitSeq(choices, "|") {
		if wildcard(pattern, word) {
			return true
		}
	}
	return false
}

// wildcard matches text against a pattern in which * is any text.
func wildcard(pattern, text string) bool {
	head, rest, starred := strings.Cut(pattern, "*")
	if !starred {
		return pattern == text
	}
	text, ok := strings.CutPrefix(text, head)
	for ok {
		if head, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(text, head)
		}
		_, text, ok = strings.Cut(text, head)
	}
	return false
}

// mentions reports whether text contains one of the phrases that | divides.
func mentions(text, phrases string) bool {
	for phrase := range strings.SplitSeq(phrases, "|") {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

// NameParts splits delete-bucket, db:drop and deleteTopic into lower-case words.
func NameParts(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func baseName(path string) string {
	path = strings.TrimRight(path, "/")
	return path[strings.LastIndexByte(path, '/')+1:]
}
