package register

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// RestoreFlag names the flag of serve that serve ignores. Its values are notes
// of the form KEY=VALUE, on what else the original entry had:
//
//	args=[], args=null   an "args" without arguments
//	words=N              a "command" that held the first N words
//	type=TYPE            the "type" of a remote entry
//	url=KEY              the key of its URL, if that was not "url"
const RestoreFlag = "restore"

// targetFlags say which server serve stands in front of. They come from the entry.
var targetFlags = []string{"url", "url-env", "header", "header-env", RestoreFlag}

// Wrapping says how to broker one entry.
type Wrapping struct {
	Postern string // the command
	Flags   Flags  // serve's, less those that the entry itself determines
}

// Wrap returns the config's text with the entries at the given indexes behind
// `postern serve`. One that is already brokered gets the new command and flags.
// Wrap fails rather than return a text from which [Config.Unwrap] would not give
// back the original bytes.
func (c *Config) Wrap(wrappings map[int]Wrapping) ([]byte, error) {
	all := slices.Sorted(maps.Keys(wrappings))
	var inPlace, indexes []int
	for _, i := range all {
		if e := c.Entries[i]; e.Brokered && e.URL != "" && e.Problem == "" {
			inPlace = append(inPlace, i)
		} else {
			indexes = append(indexes, i)
		}
	}
	reflagged, err := c.focusedOn(all).rewrite(inPlace, func(p *plan, i int) error {
		p.reflagRemote(c.Entries[i], wrappings[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	bare, err := reflagged.unwrap(indexes)
	if err != nil {
		return nil, err
	}
	layouts := map[int]string{}
	// Adding a layout may change the plain result that it refers to, but only once.
	for range 3 {
		wrapped, err := bare.rewrite(indexes, func(p *plan, i int) error { return p.wrap(bare.Entries[i], wrappings[i], layouts[i]) })
		if err != nil {
			return nil, err
		}
		restored, err := wrapped.unwrap(indexes)
		if err != nil {
			return nil, err
		}
		if bytes.Equal(restored.text, bare.text) {
			return wrapped.text, nil
		}
		for _, i := range indexes {
			if want, got := bare.entryText(i), restored.entryText(i); !bytes.Equal(want, got) {
				layouts[i] = encodeLayout(want, got)
			}
		}
	}
	return nil, errLayout
}

func (p *plan) wrap(e Entry, w Wrapping, layout string) error {
	if e.Problem != "" {
		return errors.New(e.Problem)
	}
	flags := w.Flags.Without(targetFlags...)
	if e.shape.url != nil {
		p.wrapRemote(e, w.Postern, flags, layout)
	} else {
		p.wrapLocal(e.shape, w.Postern, flags)
	}
	return nil
}

// serveItems spells "serve" and its flags, a flag and its value to an item, so
// that a list with an element on each line gets a flag on each line.
func serveItems(flags Flags) []string {
	items := []string{quote("serve")}
	for _, flag := range flags.split() {
		items = append(items, strings.Join(quoteAll(flag), ", "))
	}
	return items
}

// wrapLocal only inserts, and moves the program's own bytes behind "--".
func (p *plan) wrapLocal(s shape, postern string, flags Flags) {
	switch {
	case s.args == nil:
	case isNull(s.args):
		flags = flags.With(RestoreFlag, "args=null")
	case len(s.args.Children) == 0:
		flags = flags.With(RestoreFlag, "args=[]")
	}
	program := []string{p.spelling(s.program)}
	if words := p.commandLine(s); words != nil {
		program, flags = quoteAll(words), flags.With(RestoreFlag, "words="+strconv.Itoa(len(words)))
	}
	items := append(serveItems(flags), quote("--"))
	if s.oneArray() {
		p.do(s.args.Prepend(p.text, append([]string{quote(postern)}, items...)...))
		return
	}
	items = append(items, program...)
	p.do(s.program.Replace(quote(postern)))
	switch {
	case s.args == nil:
		p.do(p.syntax.add(s.holder, s.program, member{"args", array(items)}))
	case isNull(s.args):
		p.do(s.args.Replace(array(items)))
	default:
		p.do(s.args.Prepend(p.text, items...))
	}
}
