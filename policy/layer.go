package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"postern/internal/jsonedit"
)

// layer is one policy file, or the command line.
type layer struct {
	path     string
	text     []byte
	trusted  bool // it may loosen
	settings []setting
	ignored  []int // the settings that would have loosened; merge fills it in
}

// setting is one value of a layer, or one element of a list.
type setting struct {
	key        string
	start, end int // of the value, in the layer's text
	// apply changes p. It reports false, and changes nothing, if that would
	// loosen p and the layer is not trusted.
	apply func(p *Policy, trusted bool) bool
}

// loosening makes a change that only a trusted layer may make.
func loosening(change func(*Policy)) func(*Policy, bool) bool {
	return func(p *Policy, trusted bool) bool {
		if trusted {
			change(p)
		}
		return trusted
	}
}

func lineAt(text []byte, offset int) int { return jsonedit.ErrorAt(text, offset, "").Line }

func hashLayers(layers []*layer) string {
	sum := sha256.New()
	fmt.Fprintln(sum, "postern policy 1")
	for _, l := range layers {
		fmt.Fprintln(sum, l.trusted, len(l.text))
		sum.Write(l.text)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// warning tells which keys of an untrusted layer had no effect.
func (l *layer) warning() string {
	var keys []string
	for n, i := range l.ignored {
		if s := l.settings[i]; n == 0 || s.key != l.settings[l.ignored[n-1]].key {
			keys = append(keys, fmt.Sprintf("%s (line %d)", s.key, lineAt(l.text, s.start)))
		}
		if len(keys) == 8 {
			keys = append(keys, "…")
			break
		}
	}
	if keys == nil {
		return ""
	}
	return fmt.Sprintf("%s is not trusted, so it can only tighten; ignored: %s. Read it, then run: postern policy trust %s",
		l.path, strings.Join(keys, ", "), ShellWord(l.path))
}
