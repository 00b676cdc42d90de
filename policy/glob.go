package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// glob is a shell pattern in which * and ? also match a slash. It holds one
// [path.Match] pattern for each choice among its {a,b} groups.
type glob []string

const (
	longestGlob    = 8 << 10
	maxGlobChoices = 256
)

func compileGlob(text string) (glob, error) {
	if text == "" {
		return nil, errors.New("a glob cannot be empty")
	}
	if len(text) > longestGlob {
		return nil, fmt.Errorf("a glob has at most %d KiB; split it into a list", longestGlob>>10)
	}
	var g glob
	if err := g.expand(unslash(respellClasses(text))); err != nil {
		return nil, fmt.Errorf("bad glob %q: %w", text, err)
	}
	return g, nil
}

// respellClasses writes the classes that a shell accepts as path.Match wants them.
func respellClasses(text string) string {
	if !strings.Contains(text, "[") {
		return text
	}
	return classRespeller().Replace(text)
}

var classRespeller = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\[`, `\[`, `\-`, `\-`, "[!-", `[^\-`, "[^-", `[^\-`, "[!", "[^", "[-", `[\-`, "-]", `\-]`)
})

func (g *glob) expand(text string) error {
	if open := indexUnescaped(text, '{'); open >= 0 {
		group, rest, closed := strings.Cut(text[open+1:], "}")
		if !closed || strings.Contains(group, "{") {
			return errors.New("a { needs its }, and groups do not nest")
		}
		for choice := range strings.SplitSeq(group, ",") {
			if err := g.expand(text[:open] + choice + rest); err != nil {
				return err
			}
		}
		return nil
	}
	if before, after, found := strings.Cut(text, "**"+slash); found { // any number of folders, or none
		if err := g.expand(before + after); err != nil {
			return err
		}
		return g.expand(before + "*" + slash + after)
	}
	if len(*g) == maxGlobChoices {
		return fmt.Errorf("it has more than %d choices", maxGlobChoices)
	}
	*g = append(*g, text)
	_, err := path.Match(text, "")
	return err
}

func indexUnescaped(text string, c byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case c:
			return i
		case '\\':
			i++
		}
	}
	return -1
}

// slash stands in for "/", which path.Match would not let a wildcard cross.
const slash = "\x00"

func unslash(text string) string { return strings.ReplaceAll(text, "/", slash) }

func (g glob) match(text string) bool {
	text = unslash(text)
	for _, pattern := range g {
		if matchOne(pattern, text) {
			return true
		}
	}
	return false
}

// matchFold is match without regard to letter case.
func (g glob) matchFold(text string) bool {
	text = unslash(foldCase(text))
	for _, pattern := range g {
		if matchOne(foldCase(pattern), text) {
			return true
		}
	}
	return false
}

// needles returns the longest plain run of each choice, in one case. A text
// that has none of them does not match, which is far cheaper to learn.
func (g glob) needles() []string {
	needles := make([]string, len(g))
	for i, pattern := range g {
		if end := strings.IndexAny(pattern, `[\`); end >= 0 {
			pattern = pattern[:end]
		}
		for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' || r == rune(slash[0]) }) {
			if len(run) > len(needles[i]) {
				needles[i] = run
			}
		}
		needles[i] = foldCase(needles[i])
	}
	return needles
}

func containsOne(haystack string, needles []string) bool {
	for _, needle := range needles {
		if strings.Contains(haystack, needle) {
			return true
		}
	}
	return false
}

func matchOne(pattern, text string) bool {
	if pattern != "" && !strings.ContainsAny(pattern[:1], `*?[\`) && !strings.HasPrefix(text, pattern[:1]) {
		return false // most globs end here, without being parsed
	}
	ok, _ := path.Match(pattern, text) // compileGlob checked the syntax
	return ok
}

// foldCase goes by way of upper case, so that "ſ" becomes "s".
func foldCase(text string) string {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return strings.ToLower(strings.ToUpper(text))
		}
	}
	return strings.ToLower(text)
}

// toolGlob is a glob over "tool" or "server/tool". Both names may hold slashes.
type toolGlob struct {
	text    string
	glob    glob
	needles []string
}

// isMistypedList spots a list written as one string, and padding: such a glob
// would match no tool, and a denial or a question would lapse unseen.
func isMistypedList(text string, g glob) bool {
	hasComma := func(choice string) bool { return indexUnescaped(choice, ',') >= 0 && !strings.Contains(choice, "[") }
	return text != strings.TrimSpace(text) || strings.Contains(text, ", ") || slices.ContainsFunc(g, hasComma)
}

// toolName is what a toolGlob is held against.
type toolName struct{ server, tool string }

// haystack has one of the needles of every glob that names or covers the tool.
func (n toolName) haystack() string { return foldCase(n.server + "/" + n.tool) }

func newToolGlob(text string, g glob) toolGlob { return toolGlob{text, g, g.needles()} }

// names is the reading that grants. A slash in the glob must fall between the
// server and the tool, so no server gains another's rights by calling its tool
// "other/x".
func (t toolGlob) names(server, tool string) bool {
	server, tool = unslash(server), unslash(tool)
	for _, pattern := range t.glob {
		if !strings.Contains(pattern, slash) && matchOne(pattern, tool) {
			return true
		}
		for i := range len(pattern) {
			if pattern[i] == slash[0] && matchOne(pattern[:i], server) && matchOne(pattern[i+1:], tool) {
				return true
			}
		}
	}
	return false
}

// onEveryServer reports whether the glob names a tool without its server.
func (t toolGlob) onEveryServer() bool {
	return slices.ContainsFunc(t.glob, func(pattern string) bool { return !strings.Contains(pattern, slash) })
}

// namesServer reports whether the glob is * or has a part that matches a server.
func (t toolGlob) namesServer(server string) bool {
	for _, pattern := range t.glob {
		if i := strings.LastIndex(pattern, slash); pattern == "*" || i >= 0 && matchOne(pattern[:i], unslash(server)) {
			return true
		}
	}
	return false
}

// covers is the reading that restricts: every way in which the glob can be meant.
func (t toolGlob) covers(server, tool string) bool {
	return t.names(server, tool) || t.glob.match(tool) || t.glob.matchFold(strings.TrimSpace(tool)) ||
		strings.Contains(t.text, "/") && t.glob.matchFold(server+"/"+strings.TrimSpace(tool))
}
