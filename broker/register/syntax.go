package register

import (
	"strings"

	"postern/internal/jsonedit"
)

type (
	node = jsonedit.Node
	edit = jsonedit.Edit
)

type span struct{ start, end int }

// member is a key and its value, the value already spelled in the file's syntax.
type member struct{ key, value string }

// syntax hides the differences between JSON and TOML. Arrays and strings need
// no hiding: what JSON writes, TOML reads.
type syntax interface {
	// spell writes a member as it appears between braces.
	spell(member) string
	// add puts members into object: after the given one, or first if that is nil.
	add(object, after *node, members ...member) edit
	// remove undoes add.
	remove(object *node, members ...*node) []edit
	rename(member *node, key string) []edit
	// dotted reports whether each member of an object repeats the object's key.
	dotted(object *node) bool
	// extent covers all that belongs to a member's value.
	extent(member *node) span
}

type jsonSyntax struct{ text []byte }

func (jsonSyntax) spell(m member) string { return quote(m.key) + ": " + m.value }

func (s jsonSyntax) add(object, after *node, members ...member) edit {
	return addBetweenBraces(s.text, object, after, spellAll(s, members))
}

func (s jsonSyntax) remove(object *node, members ...*node) []edit {
	return object.Remove(s.text, members...)
}

func (jsonSyntax) rename(member *node, key string) []edit {
	return []edit{{Start: member.KeyStart, End: member.KeyEnd, Text: quote(key)}}
}

func (jsonSyntax) dotted(*node) bool { return false }

func (jsonSyntax) extent(n *node) span { return span{n.Start, n.End} }

func addBetweenBraces(text []byte, object, after *node, members []string) edit {
	if after == nil {
		return object.Prepend(text, members...)
	}
	return after.InsertAfter(text, members...)
}

func spellAll(s syntax, members []member) []string {
	spelled := make([]string, len(members))
	for i, m := range members {
		spelled[i] = s.spell(m)
	}
	return spelled
}

func object(s syntax, members []member) string {
	return "{" + strings.Join(spellAll(s, members), ", ") + "}"
}

func array(elements []string) string { return "[" + strings.Join(elements, ", ") + "]" }

// quote spells a string. DEL is the one character that only TOML must escape.
func quote(s string) string { return strings.ReplaceAll(jsonedit.Quote(s), "\x7f", `\u007f`) }

func quoteAll(words []string) []string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return quoted
}
