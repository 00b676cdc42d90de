package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// fit is how a value stands to a condition. Servers read the same value in
// different ways, so there is a middle: maybe counts for a rule that restricts
// and against one that allows.
type fit uint8

const (
	no fit = iota
	maybe
	yes
)

type condition func(*value) fit

func fitOf(surely, possibly bool) fit {
	switch {
	case surely:
		return yes
	case possibly:
		return maybe
	}
	return no
}

func not(c condition) condition { return func(v *value) fit { return yes - c(v) } }

func anyOf(conditions []condition) condition {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return func(v *value) fit {
		best := no
		for _, c := range conditions {
			best = max(best, c(v))
		}
		return best
	}
}

// onString is c for strings. A value of another type may be converted to anything.
func onString(c condition) condition {
	return func(v *value) fit {
		if v.kind != '"' || len(v.text) > longestValue || v.spellings == nil && v.args.readings > maxReadings {
			return maybe
		}
		return c(v)
	}
}

func equalsString(want string) condition {
	return onString(func(v *value) fit {
		return fitOf(v.text == want, slices.ContainsFunc(v.readings(), func(s string) bool { return strings.EqualFold(s, want) }))
	})
}

func equalsBool(want jsontext.Kind) condition {
	return func(v *value) fit { return fitOf(v.kind == want, v.kind != 't' && v.kind != 'f') }
}

// compares holds for the numbers whose order against bound is accepted.
func compares(bound *number, accept func(order int) bool) condition {
	return func(v *value) fit {
		n := v.asNumber()
		if n == nil {
			return maybe
		}
		// Most servers round to a float first, and some keep every digit.
		exact, rounded := accept(n.compare(bound)), accept(n.compareRounded(bound))
		return fitOf(exact && rounded, exact || rounded)
	}
}

func matchesGlob(g glob) condition {
	namesFile := func(s string) bool { return (isAbsolute(s) || strings.HasPrefix(s, ".")) && g.matchFold(path.Base(s)) }
	needles := g.needles()
	return onString(func(v *value) fit {
		if !containsOne(v.asHaystack(), needles) {
			return no
		}
		if !slices.ContainsFunc(v.readings(), func(s string) bool { return !g.match(s) && !g.match(expandHome(s)) }) {
			return yes
		}
		// A value that is no path must not match by the name of the working folder.
		rooted := slices.DeleteFunc(slices.Clone(g), func(pattern string) bool { return !strings.HasPrefix(pattern, slash) })
		return fitOf(false, g.match(v.text) || slices.ContainsFunc(v.readings(), g.matchFold) ||
			slices.ContainsFunc(v.readings(), namesFile) || slices.ContainsFunc(v.asPaths(), rooted.matchFold))
	})
}

func matchesPattern(p *pattern) condition {
	return func(v *value) fit {
		if v.kind == unreadable {
			return maybe
		}
		if v.folded == "" {
			v.folded = foldCase(v.text)
		}
		return fitOf((p.needles == nil || containsOne(v.folded, p.needles)) && p.match([]byte(v.text)), false)
	}
}
