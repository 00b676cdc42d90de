package shell

import (
	"strings"
	"unicode/utf8"
)

// Two private-use characters stand in a value's text for what cannot be known.
// They survive being parsed again, as in sh -c "$text".
const (
	unknown  = "\ue000" // any text
	anyDepth = "\ue001" // as a path element: any number of folders, as find walks them
)

// taint says where a value came from.
type taint uint16

const (
	local       taint = 1 << iota // the content of a file, or the output of a program
	private                       // local, and from outside the project or encoded as if to be carried
	environment                   // the whole environment
	secret                        // a token, a password or a .env file
	credential                    // a credential file; always secret too
	downloaded                    // from the network
	decoded                       // unpacked from a form that hides it
	session                       // the output of a shell that reads commands from its input
	shellSetup                    // what a version manager or the like prints for eval
)

// value is a word, a variable, a stream or the content of a file. The zero
// value is empty, and as an input it means that nothing is piped in.
type value struct {
	text  string
	taint taint
}

func opaque(t taint) value { return value{unknown, t} }

func (v value) is(t taint) bool { return v.taint&t != 0 }

func (v value) known() bool { return isKnown(v.text) }

// isStored reports whether v is as little known, and as little suspect, as any
// script on disk.
func (v value) isStored() bool {
	return !v.is(downloaded|decoded) && strings.Trim(v.text, unknown+"\n") == "" && v.text != ""
}

// with returns other text of the same origin.
func (v value) with(text string) value { return value{text, v.taint} }

func isKnown(text string) bool {
	return !strings.Contains(text, unknown) && !strings.Contains(text, anyDepth)
}

func join(values []value, separator string) value {
	if len(values) == 1 {
		return values[0]
	}
	var all taint
	size := 0
	for _, v := range values {
		all |= v.taint
		size += len(v.text)
	}
	if size > MaxCommand {
		panic(limitReached("it expands to more than 1 MiB"))
	}
	return value{strings.Join(texts(values), separator), all}
}

func texts(values []value) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = v.text
	}
	return out
}

// pieces gives each of parts the origin of v.
func (v value) pieces(parts []string) []value {
	out := make([]value, len(parts))
	for i, part := range parts {
		out[i] = v.with(part)
	}
	return out
}

func (v value) lines() []value { return v.pieces(strings.FieldsFunc(v.text, endsLine)) }

func endsLine(r rune) bool { return r == '\n' || r == 0 }

// display shortens text for a reason, and spells out what is unknown in it.
func display(text string) string {
	const longest = 200
	if len(text) > longest {
		end := longest
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + unknown
	}
	text = strings.ReplaceAll(text, "/"+unknown+"/", unknown+"/")
	return strings.ReplaceAll(strings.ReplaceAll(text, unknown, "…"), anyDepth, "**")
}
