package register

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"postern/broker/wire"
	"postern/internal/termtext"
)

// ErrSkipped means that the person chose to leave a server as it is.
var ErrSkipped = errors.New("skipped")

// A Checklist is what a person may allow one server: tools and paths.
type Checklist []item

type item struct {
	flag, value, note string
	mark              byte // 'x' allowed, '?' allowed after asking, ' ' neither
}

// ProposeTools offers a server's tools. Those that call themselves read-only are
// ticked, unless vet has a finding.
func ProposeTools(definitions [][]byte, vet func(definition []byte) string) Checklist {
	var list Checklist
	for _, definition := range definitions {
		name := wire.String(wire.Get(definition, "name"))
		// The server chose the name. It must not act as a glob, as a placeholder that
		// the client fills with a secret, or as a mistyped list that serve refuses.
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, `*?[]{}\$%,`) {
			continue
		}
		if strings.Contains(name, "/") {
			name = "*/" + name // or it would be read as SERVER/TOOL
		}
		summary, _, _ := strings.Cut(strings.TrimSpace(wire.String(wire.Get(definition, "description"))), "\n")
		tool := item{"allow-tool", name, summary, ' '}
		if finding := vet(definition); finding != "" {
			tool.note = "SUSPECT: " + finding
		} else if string(wire.Get(definition, "annotations", "readOnlyHint")) == "true" {
			tool.mark = 'x'
		}
		list = append(list, tool)
	}
	return list
}

// TickAs ticks the tools that flags name, and no others, if they name any.
func (c Checklist) TickAs(flags Flags) {
	for i, it := range c {
		names := func(flag string) bool {
			return slices.ContainsFunc(flags.All(flag), func(glob string) bool {
				matches, _ := path.Match(glob, it.value) // only a first tick, which the person sees
				return matches
			})
		}
		switch {
		case it.flag != "allow-tool" || !flags.Has(ToolFlags...):
		case names("ask-tool"):
			c[i].mark = '?'
		case names("allow-tool"):
			c[i].mark = 'x'
		default:
			c[i].mark = ' '
		}
	}
}

// Flags returns what is ticked. A file in a folder that may be written gets no grant
// of its own, which would keep the server from replacing it.
func (c Checklist) Flags() Flags {
	var flags Flags
	for _, it := range c {
		switch {
		case it.flag != "allow-tool" && isFile(it.value) && c.writes(filepath.Dir(it.value)):
		case it.mark == 'x':
			flags = append(flags, Flags{}.With(it.flag, it.value)...)
		case it.mark == '?':
			flags = append(flags, Flags{}.With("ask-tool", it.value)...)
		}
	}
	return flags
}

func (c Checklist) writes(folder string) bool {
	return slices.ContainsFunc(c, func(it item) bool { return it.flag == "allow-write" && it.value == folder && it.mark == 'x' })
}

// Run shows the list and takes changes until the person accepts it.
func (c Checklist) Run(in *bufio.Reader, out io.Writer) error {
	for {
		c.show(out)
		fmt.Fprint(out, "Enter accepts. Numbers (2 5-7) tick or untick; also: ask 3, all, none, skip.\n> ")
		line, err := in.ReadString('\n')
		words := strings.Fields(strings.ReplaceAll(strings.ToLower(line), ",", " "))
		switch {
		case err != nil:
			return errors.New("the input ended; nothing was changed")
		case len(words) == 0, words[0] == "y", words[0] == "yes":
			return nil
		case words[0] == "skip", words[0] == "q", words[0] == "n", words[0] == "no":
			return ErrSkipped
		}
		if err := c.change(words); err != nil {
			fmt.Fprintln(out, termtext.Line(err.Error()))
		}
	}
}

func (c Checklist) show(out io.Writer) {
	const noteWidth = 60
	for i, it := range c {
		label := it.value
		if it.flag != "allow-tool" {
			label = strings.TrimPrefix(it.flag, "allow-") + " " + it.value
		}
		note := []rune(it.note)
		if len(note) > noteWidth {
			note = append(note[:noteWidth], '…')
		}
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf(" %3d [%c] %-28s %s", i+1, it.mark, termtext.Line(label), termtext.Line(string(note))), " "))
	}
}

// change applies one line of input, or none of it.
func (c Checklist) change(words []string) error {
	next := append(Checklist{}, c...)
	mark := byte('x')
	for _, word := range words {
		if word == "ask" {
			mark = '?'
			continue
		}
		first, last, err := c.span(word)
		if err != nil {
			return err
		}
		for i := first; i <= last; i++ {
			it := &next[i-1]
			switch isTool := it.flag == "allow-tool"; {
			case !isTool && (word == "all" || word == "none" || mark == '?'):
			case word == "none", word != "all" && it.mark == mark:
				it.mark = ' '
			default:
				it.mark = mark
			}
		}
	}
	copy(c, next)
	return nil
}

func (c Checklist) span(word string) (first, last int, err error) {
	if word == "all" || word == "none" {
		return 1, len(c), nil
	}
	from, to, _ := strings.Cut(word, "-")
	first, _ = strconv.Atoi(from)
	last, _ = strconv.Atoi(cmp.Or(to, from))
	if first < 1 || last < first || last > len(c) {
		return 0, 0, fmt.Errorf("%q is not a number from 1 to %d", word, len(c))
	}
	return first, last, nil
}
