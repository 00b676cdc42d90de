package policy

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/userpath"
)

// readings returns what servers are known to make of a string: the string
// itself, and the same trimmed, unquoted, cut at a NUL, percent-decoded, with
// its backslashes turned, and with . and .. resolved.
func (v *value) readings() []string {
	if v.spellings != nil {
		return v.spellings
	}
	v.spellings = []string{v.text}
	for _, reread := range []func(string) string{trimQuotes, percentDecode, cutAtNUL, turnBackslashes, resolveDots} {
		for _, s := range v.spellings {
			if s = reread(s); !slices.Contains(v.spellings, s) {
				v.spellings = append(v.spellings, s)
				v.args.readings += len(s)
			}
		}
	}
	return v.spellings
}

// asHaystack returns, in one case, every text of the value that a glob is held against.
func (v *value) asHaystack() string {
	if v.haystack == "" {
		texts := slices.Concat(v.readings(), v.asPaths())
		for _, s := range v.readings() {
			texts = append(texts, expandHome(s))
		}
		slices.Sort(texts)
		v.haystack = foldCase(strings.Join(slices.Compact(texts), "/"))
	}
	return v.haystack
}

func trimQuotes(s string) string {
	s = strings.TrimSpace(s)
	if len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return s[1 : len(s)-1]
	}
	return s
}

// percentDecode leaves a stray % as it is, as Python does.
func percentDecode(s string) string {
	parts := strings.Split(s, "%")
	for i := 1; i < len(parts); i++ {
		parts[i] = "%" + parts[i]
		if head := parts[i][:min(3, len(parts[i]))]; len(head) == 3 {
			if decoded, err := url.PathUnescape(head); err == nil {
				parts[i] = decoded + parts[i][3:]
			}
		}
	}
	return strings.Join(parts, "")
}

func cutAtNUL(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

func turnBackslashes(s string) string { return strings.ReplaceAll(s, `\`, "/") }

// resolveDots cleans a path, or the path of a URL.
func resolveDots(s string) string {
	origin := 0
	if scheme, rest, found := strings.Cut(s, "://"); found && !strings.Contains(scheme, "/") {
		host, _, _ := strings.Cut(rest, "/")
		origin = len(scheme) + len("://") + len(host)
	}
	if !strings.Contains(s[origin:], "/") {
		return s
	}
	clean := path.Clean(s[origin:])
	if strings.HasSuffix(s, "/") && clean != "/" {
		clean += "/"
	}
	return s[:origin] + clean
}

// asPaths returns the clean path, with forward slashes, of each reading. A
// hook knows where relative paths start. A server may start them anywhere, so
// for the broker they also stay in the list as they are.
func (v *value) asPaths() []string {
	if v.paths != nil {
		return v.paths
	}
	for _, s := range v.readings() {
		if len(s) > 5 && strings.EqualFold(s[:5], "file:") {
			if s = s[5:]; strings.HasPrefix(s, "//") {
				_, s, _ = strings.Cut(s[2:], "/")
				s = "/" + s
			}
			if end := strings.IndexAny(s, "?#"); end >= 0 {
				v.paths = append(v.paths, path.Clean(s[:end]))
			}
		}
		if s = expandHome(s); !isAbsolute(s) && v.args.action.Dir != "" {
			v.paths = append(v.paths, filepath.ToSlash(filepath.Join(v.args.action.Dir, s)))
			if v.args.action.Origin == Hook && !strings.HasPrefix(s, "~") {
				continue
			}
		}
		v.paths = append(v.paths, filepath.ToSlash(filepath.Clean(s)))
	}
	return v.paths
}

func isAbsolute(p string) bool { return strings.HasPrefix(p, "/") || filepath.IsAbs(p) }

// expandHome leaves every other path as it is.
func expandHome(p string) string {
	if first, _, _ := strings.Cut(p, "/"); first == "~" || first == "$HOME" || first == "${HOME}" {
		if expanded, err := userpath.Expand(p, ""); err == nil {
			return expanded
		}
	}
	return p
}

// place is a path, made ready for comparing with many folders.
type place struct {
	path, folded string // macOS and Windows ignore case
	anywhere     bool
}

func (v *value) asPlaces() []place {
	if v.places == nil {
		for _, p := range v.asPaths() {
			folded := foldCase(p)
			v.places = append(v.places, place{p, folded, leadsAnywhere(folded)})
		}
	}
	return v.places
}

// inside holds for a folder and all that is below it. Links are not followed.
func inside(folder string) condition {
	folder = strings.TrimSuffix(filepath.ToSlash(folder), "/")
	folded := foldCase(folder)
	return onString(func(v *value) fit {
		surely, possibly := true, false
		for _, p := range v.asPlaces() {
			surely = surely && !p.anywhere && below(p.path, folder)
			possibly = possibly || p.anywhere || mayBeBelow(p.folded, folded)
		}
		return fitOf(surely, possibly)
	})
}

func below(p, folder string) bool {
	rest, found := strings.CutPrefix(p, folder)
	return found && (rest == "" || rest[0] == '/')
}

func mayBeBelow(p, folder string) bool {
	if below(p, folder) {
		return true
	}
	if isAbsolute(p) {
		return false
	}
	for i := range len(folder) { // "etc/passwd" may start at any folder above /etc
		if folder[i] == '/' && below(p, folder[i+1:]) {
			return true
		}
	}
	return false
}

// leadsAnywhere reports whether the text of a clean path says nothing of where it ends.
func leadsAnywhere(p string) bool {
	if below(p, "/proc") {
		return strings.Contains(p, "/root") || strings.Contains(p, "/cwd") || strings.Contains(p, "/fd/")
	}
	return below(p, "..") || below(p, "/dev/fd") || strings.HasPrefix(p, "~") || strings.HasPrefix(p, "$")
}

// withHome lets a glob that starts with ~/ match the full path too.
func withHome(g glob) glob {
	for _, pattern := range g {
		if rest, found := strings.CutPrefix(pattern, "~"+slash); found {
			g = append(g, unslash(filepath.ToSlash(expandHome("~"))+"/")+rest)
		}
	}
	return g
}
