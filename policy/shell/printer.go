package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// printer returns the output of programs whose output can be told from their
// arguments, since it may become a path or a command.
func (c *checker) printer(k call) (value, bool) {
	operands := parseOptions(k.args, "").operands
	each := func(change func(string) string) value {
		lines := slices.Clone(operands)
		for i, operand := range lines {
			lines[i].text = change(operand.text) + "\n"
		}
		return join(lines, "")
	}
	switch k.name {
	case "echo":
		return echo(k.args), true
	case "printf":
		return c.printf(k.args), true
	case "pwd":
		return value{text: c.scope.dir.spelling() + "\n"}, true
	case "dirname":
		return each(func(name string) string {
			if name == unknown {
				return name
			}
			return path.Dir(name)
		}), true
	case "basename":
		if len(operands) != 1 {
			return opaque(0), true
		}
		return each(baseName), true
	case "realpath", "readlink":
		return each(func(name string) string { return c.locate(name, true).spelling() }), true
	case "which":
		return each(c.which), true
	case "mktemp":
		return c.mktemp(k), true
	case "whoami", "logname":
		return value{baseName(c.home) + "\n", local | private}, true
	case "hostname", "id", "ps", "ifconfig", "history", "last", "who", "w", "netstat", "pbpaste":
		return opaque(local | private), true
	case "printenv":
		if len(operands) == 0 {
			return opaque(environment), true
		}
		elements, _ := c.elements(operands[0].text, nil)
		return join(elements, " "), true
	case "ls", "dir", "exa", "eza":
		if len(operands) == 0 {
			return value{"./" + unknown + "\n", local}, true
		}
		itself := parseOptions(k.args, "").has("-d")
		out := each(func(name string) string {
			if isPattern(name) || itself {
				return name
			}
			return name + "/" + unknown
		})
		out.taint |= local
		return out, true
	}
	return value{}, false
}

func (c *checker) which(program string) string {
	if program == "postern" && c.binary != "" {
		return c.binary
	}
	return "/usr/bin/" + program
}

func (c *checker) mktemp(k call) value {
	opts := parseOptions(k.args, "-p --suffix")
	folder := cmp.Or(join(opts.values("-p --tmpdir"), "").text, c.temp, "/tmp")
	if len(opts.operands) > 0 && !opts.has("-t -p --tmpdir") {
		folder = path.Dir(opts.first())
	}
	// The work done so far only grows, so it keeps two such files apart.
	return value{text: folder + "/tmp." + strconv.Itoa(c.work) + "\n"}
}

func echo(args []value) value {
	end, escapes := "\n", false
	for len(args) > 0 && isFlag(args[0].text) && strings.Trim(args[0].text[1:], "neE") == "" {
		if strings.Contains(args[0].text, "n") {
			end = ""
		}
		escapes, args = escapes || strings.Contains(args[0].text, "e"), args[1:]
	}
	out := join(args, " ")
	if escapes {
		out.text = decodeEscapes(out.text)
	}
	return out.with(out.text + end)
}

func (c *checker) printf(args []value) value {
	opts := leadingOptions(args, "-v")
	if len(opts.operands) == 0 {
		return value{}
	}
	var pieces []value
	format, rest := opts.operands[0], opts.operands[1:]
	for {
		unused := len(rest)
		c.spend(8 * len(format.text))
		for text := decodeEscapes(format.text); text != ""; {
			before, directive, found := strings.Cut(text, "%")
			pieces = append(pieces, format.with(before))
			if text = strings.TrimLeft(directive, "-+# .*0123456789"); !found || text == "" {
				break
			}
			verb, plain := text[0], len(text) == len(directive)
			text = text[1:]
			switch {
			case verb == '%':
				pieces = append(pieces, format.with("%"))
				continue
			case len(rest) == 0:
				continue
			case verb == 'b':
				pieces = append(pieces, rest[0].with(decodeEscapes(rest[0].text)))
			case plain && strings.IndexByte("sqd", verb) >= 0:
				pieces = append(pieces, rest[0])
			default:
				pieces = append(pieces, rest[0].with(unknown))
			}
			rest = rest[1:]
		}
		if len(rest) == 0 || len(rest) == unused {
			break
		}
	}
	out := join(pieces, "")
	for _, name := range opts.values("-v") {
		c.setVariable(name.text, out)
		out = value{}
	}
	return out
}
