package policy

import (
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
)

func (r *reader) tools(n node) {
	for key, n := range r.members(n, verdictNames...) {
		var verdict Verdict
		r.check(n, verdict.UnmarshalText([]byte(key)))
		for n := range r.each(n) {
			entry := listRule(verdict, r.toolGlob(n))
			r.addRule(entry.id, n, entry)
		}
	}
}

func (r *reader) addRule(key string, n node, entry *rule) {
	entry.source = r.path
	r.add(key, n, func(p *Policy, trusted bool) bool {
		switch {
		case trusted:
			p.rules = append(p.rules, entry)
		case entry.verdict == Allow:
			return false
		default:
			restricted := *entry
			restricted.untrusted = true
			p.rules = append(p.rules, &restricted)
		}
		return true
	})
}

func (r *reader) rules(n node) {
	ids := map[string]bool{}
	for n := range r.each(n) {
		entry := r.rule(n)
		if ids[entry.id] {
			r.fail(n, "another rule has the id %q", entry.id)
		}
		ids[entry.id] = true
		r.addRule("rules", n, entry)
	}
}

func (r *reader) rule(n node) *rule {
	entry := new(rule)
	hasVerdict, tests := false, 0
	for key, n := range r.members(n, "id", "verdict", "message", "tool", "argument", "pattern",
		"equals", "not_equals", "glob", "not_glob", "inside", "outside", "at_most", "above", "overrides") {
		switch key {
		case "id":
			if entry.id = r.name(n); len(entry.id) > longestName {
				r.fail(n, "an id has at most %d bytes", longestName)
			}
		case "verdict":
			entry.verdict, hasVerdict = Verdict(r.choice(n, verdictNames...)), true
		case "message":
			entry.message = r.string(n)
		case "tool":
			if entry.tools = r.toolGlobs(n); entry.tools == nil {
				r.fail(n, "this cannot be empty")
			}
		case "argument":
			entry.argument = r.argument(n)
			entry.folded = foldKey(entry.argument)
		case "overrides":
			for n := range r.each(n) {
				entry.overrides = append(entry.overrides, r.glob(n))
			}
		case "pattern":
			entry.pattern = r.pattern(n)
			tests++
		case "at_most":
			entry.condition = compares(r.number(n), func(order int) bool { return order <= 0 })
			tests++
		case "above":
			entry.condition = compares(r.number(n), func(order int) bool { return order > 0 })
			tests++
		default:
			entry.condition, entry.onPath = r.condition(key, n), key == "inside" || key == "outside"
			tests++
		}
	}
	switch {
	case entry.id == "" || !hasVerdict:
		r.fail(n, `a rule needs an "id" and a "verdict"`)
	case tests > 1:
		r.fail(n, "rule %q has more than one test; write one rule for each", entry.id)
	case entry.argument == "" && entry.condition != nil:
		r.fail(n, `rule %q needs "argument", the name of the argument to test`, entry.id)
	case entry.argument != "" && tests == 0:
		r.fail(n, "rule %q needs a test for its argument: equals, glob, inside, at_most or pattern", entry.id)
	case entry.overrides != nil && entry.verdict != Allow:
		r.fail(n, `rule %q has "overrides", so its verdict must be allow`, entry.id)
	case tests == 0 && entry.tools == nil && entry.overrides == nil:
		r.fail(n, `rule %q needs a "tool" or a "pattern" to match`, entry.id)
	case entry.argument != "" && entry.pattern != nil:
		entry.condition = matchesPattern(entry.pattern)
	}
	return entry
}

// condition reads a test. Given a list, it holds if it holds for any element.
func (r *reader) condition(key string, n node) condition {
	var choices []condition
	for n := range r.each(n) {
		var c condition
		switch key {
		case "equals", "not_equals":
			c = r.equals(n)
		case "glob", "not_glob":
			c = matchesGlob(withHome(r.glob(n)))
		case "inside", "outside":
			c = inside(r.testedFolder(n))
		}
		choices = append(choices, c)
	}
	if choices == nil {
		r.fail(n, "this cannot be empty")
	}
	switch key {
	case "not_equals", "not_glob", "outside":
		return not(anyOf(choices))
	}
	return anyOf(choices)
}

// testedFolder refuses what a shell or an editor would expand. Taken literally,
// it would hold no path.
func (r *reader) testedFolder(n node) string {
	folder := r.folder(n)
	first, _, _ := strings.Cut(filepath.ToSlash(n.Text), "/")
	if strings.Contains(n.Text, "*") || strings.IndexAny(first, "$%") == 0 && strings.Contains(folder, first) {
		r.fail(n, `%q is not a plain folder; it may start with ~ or $HOME, and wildcards go under "glob"`, termtext.Clip(n.Text, longestName))
	}
	return folder
}

func (r *reader) equals(n node) condition {
	switch kind := jsontext.Value(r.raw(n)).Kind(); kind {
	case '"':
		return equalsString(r.string(n))
	case '0':
		return compares(r.number(n), func(order int) bool { return order == 0 })
	case 't', 'f':
		return equalsBool(kind)
	}
	r.fail(n, "expected a string, a number, true or false")
	return nil
}

func (r *reader) glob(n node) glob {
	text := r.string(n)
	g, err := compileGlob(text)
	r.check(n, err)
	r.weigh(n, len(g)*(len(text)+128))
	return g
}

func (r *reader) toolGlob(n node) toolGlob {
	g := r.glob(n)
	if isMistypedList(n.Text, g) {
		r.fail(n, `the glob %q has a stray comma or space; name several tools as ["a", "b"] or "{a,b}"`, termtext.Clip(n.Text, longestName))
	}
	return newToolGlob(n.Text, g)
}

func (r *reader) toolGlobs(n node) []toolGlob {
	var globs []toolGlob
	for n := range r.each(n) {
		globs = append(globs, r.toolGlob(n))
	}
	return globs
}

func (r *reader) pattern(n node) *pattern {
	const unicodeClassSize = 6 << 10 // the parser spells each one out
	source := r.string(n)
	if strings.Contains(source, "\b") {
		r.fail(n, `bad pattern: in JSON \b is a backspace; write \\b for the edge of a word`)
	}
	if r.weigh(n, len(source)*instructionSize+unicodeClassSize*(strings.Count(source, `\p`)+strings.Count(source, `\P`))); r.err != nil {
		return nil
	}
	p, size, err := parsePattern(source)
	if err != nil {
		r.fail(n, "bad pattern: %s", termtext.Clip(err.Error(), 512))
	}
	r.weigh(n, max(0, size-len(source)*instructionSize))
	return p
}
