package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fieldList collects the fields that words expand to. Globs stay as they are
// typed: paths are compared as patterns.
type fieldList struct {
	done       []value
	parts      []value // of the field that is still open
	separators string  // $IFS; empty where nothing is split
}

func (f *fieldList) add(v value) { f.parts = append(f.parts, v) }

func (f *fieldList) end() {
	if len(f.parts) > 0 {
		f.done, f.parts = append(f.done, join(f.parts, "")), f.parts[:0]
	}
}

// split adds the result of an expansion that no quotes surround.
func (f *fieldList) split(v value) {
	for text := v.text; text != ""; {
		at := strings.IndexAny(text, f.separators)
		if at < 0 {
			f.add(v.with(text))
			return
		}
		if at > 0 {
			f.add(v.with(text[:at]))
		}
		f.end()
		text = text[at+1:]
	}
}

// fields expands the words of a command.
func (c *checker) fields(words []*syntax.Word) []value {
	ifs, _ := c.variable("IFS")
	list := fieldList{separators: join(ifs, "").text}
	for _, word := range words {
		for _, part := range word.Parts {
			if lit, ok := part.(*syntax.Lit); ok {
				c.spend(stepCost / 2 * strings.Count(lit.Value, "{"))
			}
		}
		braced := *word // SplitBraces rewrites its argument
		syntax.SplitBraces(&braced)
		for _, parts := range c.braces(braced.Parts) {
			c.expand(&list, parts, false)
			list.end()
		}
	}
	return list.done
}

// word expands a word that is not split, such as the value of an assignment.
func (c *checker) word(word *syntax.Word) value {
	if word == nil {
		return value{}
	}
	return c.text(word.Parts, false)
}

func (c *checker) text(parts []syntax.WordPart, quoted bool) value {
	var list fieldList
	c.expand(&list, parts, quoted)
	list.end()
	return join(list.done, " ")
}

func (c *checker) expand(list *fieldList, parts []syntax.WordPart, quoted bool) {
	defer c.descend()()
	add := list.split
	if quoted {
		add = list.add
	}
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			c.spend(16 + len(part.Value))
			text := part.Value
			if i == 0 && !quoted {
				text = c.tilde(text)
			}
			list.add(value{text: unescape(text, quoted)})
		case *syntax.SglQuoted:
			c.spend(16 + len(part.Value))
			text := part.Value
			if part.Dollar {
				text, _, _ = strings.Cut(decodeEscapes(text), "\x00")
			}
			list.add(value{text: text})
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				list.add(value{})
			}
			c.expand(list, part.Parts, true)
		case *syntax.ParamExp:
			for n, element := range c.parameter(part) {
				if c.spend(16 + len(element.text)); n > 0 {
					list.end()
				}
				add(element)
			}
		case *syntax.CmdSubst:
			leave := c.subshell()
			out := c.stmts(part.Stmts)
			leave()
			c.spend(len(out.text))
			add(out.with(strings.TrimRight(out.text, "\n")))
		case *syntax.ProcSubst:
			leave, stdin := c.subshell(), c.stdin
			if part.Op == syntax.CmdOut {
				c.stdin = opaque(stdin.taint) // whatever is written to it later
			}
			out := c.stmts(part.Stmts)
			c.stdin = stdin
			leave()
			pipe := "/dev/fd/" + strconv.Itoa(63+len(c.files))
			c.files[pipe] = out
			list.add(value{text: pipe})
		case *syntax.ExtGlob:
			c.expandAgain(value{text: part.Pattern.Value}) // the parser leaves it as text
			list.add(value{text: extendedGlob(part)})
		default:
			c.substitutions(part)
			list.add(opaque(0))
		}
	}
}

// expandAgain expands text as if it stood in double quotes.
func (c *checker) expandAgain(text value) value {
	return c.child(text.with(`printf %s "`+text.text+`"`), nil)
}

// extendedGlob widens @(a|b) and its kin to a plain glob.
func extendedGlob(glob *syntax.ExtGlob) string {
	if glob.Op != syntax.GlobExcept && strings.HasPrefix(glob.Pattern.Value, ".") {
		return ".*"
	}
	return "*"
}

// tilde expands ~ and ~user at the start of a word, or after its first =.
func (c *checker) tilde(text string) string {
	if name, rest, ok := strings.Cut(text, "=~"); ok && syntax.ValidName(name) {
		return name + "=" + c.tilde("~"+rest)
	}
	if !strings.HasPrefix(text, "~") {
		return text
	}
	user, _, _ := strings.Cut(text[1:], "/")
	rest := text[1+len(user):]
	switch user {
	case "":
		home, _ := c.variable("HOME")
		return join(home, "").text + rest
	case "+":
		return c.scope.dir.spelling() + rest
	case "-":
		previous, _ := c.variable("OLDPWD")
		return cmp.Or(join(previous, "").text, unknown) + rest
	case baseName(c.home):
		return c.home + rest
	case "root":
		return "/root" + rest
	}
	return "/home/" + user + rest
}

func unescape(text string, quoted bool) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\\n", text[i+1]) >= 0) {
			if i++; text[i] == '\n' {
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// decodeEscapes reads the backslash escapes of $'…', printf and echo -e.
func decodeEscapes(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		if out.WriteString(before); !found || after == "" {
			return out.String()
		}
		base, digits, longest, start := 16, "0123456789abcdefABCDEF", 0, 1
		switch after[0] {
		case 'x':
			longest = 2
		case 'u':
			longest = 4
		case 'U':
			longest = 8
		case '0', '1', '2', '3', '4', '5', '6', '7':
			base, digits, longest, start = 8, "01234567", 3, 0
		}
		end := start
		for end < min(len(after), start+longest) && strings.IndexByte(digits, after[end]) >= 0 {
			end++
		}
		if code, err := strconv.ParseUint(after[start:end], base, 31); err == nil {
			out.WriteRune(rune(code))
		} else if at := strings.IndexByte(`abefnrtv\'"`, after[0]); at >= 0 {
			out.WriteByte("\a\b\x1b\f\n\r\t\v\\'\""[at])
		} else {
			out.WriteString(`\` + after[:1])
		}
		text = after[end:]
	}
}

// braces returns the words that a{b,c} stands for.
func (c *checker) braces(parts []syntax.WordPart) [][]syntax.WordPart {
	at := slices.IndexFunc(parts, func(part syntax.WordPart) bool { _, ok := part.(*syntax.BraceExp); return ok })
	if at < 0 {
		return [][]syntax.WordPart{parts}
	}
	defer c.descend()()
	brace := parts[at].(*syntax.BraceExp)
	choices := brace.Elems
	if brace.Sequence {
		choices = sequence(choices[0].Lit(), choices[1].Lit())
	}
	var words [][]syntax.WordPart
	for _, choice := range choices {
		c.spend(stepCost/8 + 16*len(parts))
		word := slices.DeleteFunc(slices.Concat(parts[:at], choice.Parts, parts[at+1:]), func(part syntax.WordPart) bool {
			lit, ok := part.(*syntax.Lit)
			return ok && lit.Value == ""
		})
		words = append(words, c.braces(word)...)
	}
	return words
}

// sequence spells out {a..e}. Of a range of numbers, the ends stand for all.
func sequence(first, last string) []*syntax.Word {
	items := []string{first, last}
	if _, err := strconv.Atoi(first); err != nil && len(first) == 1 && len(last) == 1 {
		items = nil
		for letter := int(min(first[0], last[0])); letter <= int(max(first[0], last[0])); letter++ {
			items = append(items, string(rune(letter)))
		}
	}
	words := make([]*syntax.Word, len(items))
	for i, item := range items {
		words[i] = &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: item}}}
	}
	return words
}
