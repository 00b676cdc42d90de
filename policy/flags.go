package policy

import (
	"fmt"
	"slices"

	"postern/internal/jsonscan"
)

// Flags are the parts of a policy that come from the command line.
type Flags struct {
	AllowTools, AskTools, AllowMethods []string
	AllowSampling                      bool
}

const commandLine = "command line"

// Validate reports the first malformed glob, which is a usage error.
func (f Flags) Validate() error {
	_, err := f.layer()
	return err
}

// Mistyped returns the allowing globs that look like a list. They are no error,
// since they only hide tools.
func (f Flags) Mistyped() []string {
	return slices.DeleteFunc(slices.Concat(f.AllowTools, f.AllowMethods), func(text string) bool {
		g, _ := compileGlob(text) // Validate reports a fault
		return !isMistypedList(text, g)
	})
}

func (f Flags) layer() (*layer, error) {
	l := &layer{path: commandLine, trusted: true}
	add := func(key string, value []byte, change func(*Policy)) {
		l.text = append(l.text, key...)
		start := len(l.text)
		l.text = append(l.text, value...)
		l.settings = append(l.settings, setting{key, start, len(l.text), loosening(change)})
	}
	for verdict, texts := range [][]string{Allow: f.AllowTools, Ask: f.AskTools} {
		for _, text := range texts {
			g, err := compileGlob(text)
			if err != nil {
				return nil, fmt.Errorf("--%s-tool: %w", Verdict(verdict), err)
			}
			if Verdict(verdict) == Ask && isMistypedList(text, g) {
				return nil, fmt.Errorf("--ask-tool: the glob %q has a stray comma or space; to name several tools, repeat the flag or write '{a,b}'", text)
			}
			r := listRule(Verdict(verdict), newToolGlob(text, g))
			r.source, r.oneServer = "the command line", true
			add(r.id, jsonscan.AppendQuote(nil, text), func(p *Policy) { p.rules = append(p.rules, r) })
		}
	}
	for _, text := range f.AllowMethods {
		g, err := compileGlob(text)
		if err != nil {
			return nil, fmt.Errorf("--allow-method: %w", err)
		}
		add("methods.allow", jsonscan.AppendQuote(nil, text), func(p *Policy) { p.methods = append(p.methods, g) })
	}
	if f.AllowSampling {
		add("sampling", []byte("true"), func(p *Policy) { p.sampling = true })
	}
	return l, nil
}
