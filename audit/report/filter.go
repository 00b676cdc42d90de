package report

import (
	"path"
	"slices"
	"strings"
	"time"
)

// Filter chooses calls and events. A row must pass every field that is set,
// by matching one of its globs.
type Filter struct {
	Session, Server, Tenant              []string
	Tool, Method, Verdict, Rule, Outcome []string
	Since, Until                         time.Time // Until is not included
	Slower, Faster                       time.Duration
	Unverified                           bool
	SessionsOnly                         bool
}

// narrowsRows reports whether a session is of interest only for some of its rows.
func (f *Filter) narrowsRows() bool {
	return len(f.Tool)+len(f.Method)+len(f.Verdict)+len(f.Rule)+len(f.Outcome) > 0 || f.Slower > 0 || f.Faster > 0
}

// admitsSession is the part of the filter that holds for all of a session's rows alike.
func (f *Filter) admitsSession(r *Row) bool {
	return matches(f.Session, r.Session) && matches(f.Tenant, r.Tenant)
}

func (f *Filter) admits(r *Row) bool {
	timed := r.Micros > 0
	return matches(f.Server, r.Server) && matches(f.Tool, r.Tool) && matches(f.Method, r.Method) &&
		matches(f.Verdict, r.Verdict) && matches(f.Rule, r.Rule) && matches(f.Outcome, r.Outcome) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		r.Duration() >= f.Slower && (f.Faster == 0 || timed && r.Duration() < f.Faster) &&
		(!f.Unverified || !r.Verified)
}

func matches(patterns []string, text string) bool {
	return len(patterns) == 0 || text != "" && slices.ContainsFunc(patterns, func(pattern string) bool { return glob(pattern, text) })
}

// glob is path.Match, but wildcards cross slashes, as in methods and URLs, and
// any name matches itself.
func glob(pattern, text string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(text, "/", "\x00"))
	return matched || pattern == text
}
