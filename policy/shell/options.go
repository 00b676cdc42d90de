package shell

import (
	"slices"
	"strings"
)

// options is a command line as getopt would read it.
type options struct {
	flags    []flag
	operands []value
}

type flag struct {
	name  string // with its dashes
	value value
}

// parseOptions reads flags wherever they stand. valued lists those that take a value.
func parseOptions(args []value, valued string) options {
	var opts options
	for len(args) > 0 {
		var ended bool
		if args, ended = opts.readFlags(args, valued); ended {
			opts.operands = append(opts.operands, args...)
			break
		}
		if len(args) > 0 {
			opts.operands, args = append(opts.operands, args[0]), args[1:]
		}
	}
	return opts
}

// leadingOptions reads flags up to the first operand, as a wrapper does.
func leadingOptions(args []value, valued string) options {
	var opts options
	opts.operands, _ = opts.readFlags(args, valued)
	return opts
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// readFlags consumes flags, and reports whether -- ended them.
func (o *options) readFlags(args []value, valued string) (rest []value, ended bool) {
	for len(args) > 0 && isFlag(args[0].text) {
		arg := args[0]
		if args = args[1:]; arg.text == "--" {
			return args, true
		}
		name, attached, hasValue := strings.Cut(arg.text, "=")
		if arg.text[1] != '-' && (len(name) == 2 || !listed(valued, name)) {
			for i := 1; i < len(arg.text); i++ {
				name, attached = "-"+arg.text[i:i+1], arg.text[i+1:]
				if hasValue = attached != ""; !hasValue || listed(valued, name) {
					break
				}
				o.flags = append(o.flags, flag{name: name})
			}
		}
		next := flag{name, arg.with(attached)}
		if !hasValue && listed(valued, name) && len(args) > 0 {
			next.value, args = args[0], args[1:]
		}
		o.flags = append(o.flags, next)
	}
	return args, false
}

func (o options) has(names string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return listed(names, f.name) })
}

func (o options) values(names string) []value {
	var values []value
	for _, f := range o.flags {
		if listed(names, f.name) {
			values = append(values, f.value)
		}
	}
	return values
}

// first returns the text of the first operand.
func (o options) first() string {
	if len(o.operands) == 0 {
		return ""
	}
	return o.operands[0].text
}

// after returns what follows the first n of values.
func after(values []value, n int) []value { return values[min(n, len(values)):] }

func indexOf(args []value, words string) int {
	return slices.IndexFunc(args, func(arg value) bool { return listed(words, arg.text) })
}
