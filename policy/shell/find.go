package shell

import (
	"cmp"
	"slices"
	"strings"
)

// find follows the actions of find. What it finds is ROOT/**/NAME, where NAME
// is * if no test narrows it and unknown if one other than a name does.
func (c *checker) find(k call) value {
	args := k.args
	for len(args) > 0 && fits("-H -L -P -E -x -O* --", args[0].text) {
		args = args[1:]
	}
	expression := slices.IndexFunc(args, func(arg value) bool { return isFlag(arg.text) || listed("( !", arg.text) })
	if expression < 0 {
		expression = len(args)
	}
	roots, args := args[:expression], args[expression:]
	if len(roots) == 0 {
		roots = []value{{text: "."}}
	}
	var names []string
	var outs []value
	rest, depth, alternative := "*", "/"+anyDepth+"/", false
	found := func() (paths []value) {
		choices := names
		if len(names) == 0 || alternative {
			choices = append(slices.Clip(names), rest)
		}
		for _, root := range roots {
			for _, name := range choices {
				c.spend(stepCost / 8)
				paths = append(paths, value{strings.TrimSuffix(root.text, "/") + depth + name, root.taint | local})
			}
		}
		return paths
	}
	for i := 0; i < len(args); i++ {
		test, negated := args[i].text, i > 0 && listed("! -not", args[i-1].text)
		operand := join(args[i+1:min(i+2, len(args))], "").text
		switch {
		case listed("-name -iname -path -ipath -wholename", test):
			if i++; !negated && indexOf(args[min(i+1, len(args)):min(i+2, len(args))], "-prune") < 0 {
				names, alternative = append(names, baseName(operand)), false
			}
		case listed("-o -or", test):
			alternative = len(names) > 0
		case test == "-maxdepth" && operand == "1":
			depth = "/"
		case fits("-*time -*min -newer* -size -empty -*regex -user -group -perm -inum -xtype -lname -links -samefile -no*", test) && test != "-not",
			test == "-type" && operand == "l":
			rest = unknown
		case test == "-delete":
			for _, path := range found() {
				c.access(Delete, path)
			}
		case fits("-fprint* -fls", test):
			c.access(Overwrite, value{text: operand})
		case listed("-exec -execdir -ok -okdir", test):
			end := indexOf(args[i:], "; +")
			if end < 0 {
				end = len(args) - i
			}
			for _, path := range found() {
				outs = append(outs, c.runWith(args[i+1:i+end], "{}", path))
			}
			i += end
		}
	}
	if len(outs) > 0 {
		return join(outs, "")
	}
	return join(append(found(), value{}), "\n")
}

// runWith runs a command in which item stands for a placeholder.
func (c *checker) runWith(template []value, placeholder string, item value) value {
	defer c.subshell()()
	argv := slices.Clone(template)
	for i, arg := range argv {
		if count := strings.Count(arg.text, placeholder); count > 0 {
			c.spend(count * len(item.text))
			argv[i] = value{strings.ReplaceAll(arg.text, placeholder, item.text), arg.taint | item.taint}
		}
	}
	return c.run(argv)
}

func (c *checker) fd(k call) value {
	end := indexOf(k.args, "-x --exec -X --exec-batch")
	if end < 0 {
		end = len(k.args)
	}
	opts := parseOptions(k.args[:end], "-e --extension -t --type -E --exclude -d --max-depth")
	root, name := cmp.Or(join(after(opts.operands, 1), "").text, "."), "*"
	if opts.has("-e --extension") || strings.Trim(opts.first(), ".*") != "" {
		name = unknown
	}
	found := value{root + "/" + anyDepth + "/" + name, local}
	if argv := after(k.args, end+1); len(argv) > 0 {
		return c.runWith(withPlaceholder(argv), "{}", found)
	}
	return found
}

func withPlaceholder(argv []value) []value {
	if strings.Contains(join(argv, " ").text, "{") {
		return argv
	}
	return append(slices.Clip(argv), value{text: "{}"})
}

func (c *checker) xargs(k call) value {
	opts := leadingOptions(k.args, "-I -J -n -P -L -s -d -E -a --arg-file --max-args --max-procs --delimiter")
	input := c.stdin
	c.stdin = value{}
	for _, file := range opts.values("-a --arg-file") {
		input = c.read(file)
	}
	if strings.TrimSpace(input.text) == "" {
		input.text = unknown
	}
	if len(opts.operands) == 0 {
		return input
	}
	if !opts.has("-I -J -i --replace") {
		defer c.subshell()()
		items := strings.FieldsFunc(input.text, func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' })
		if opts.has("-0 --null -d") {
			items = texts(input.lines())
		}
		return c.run(slices.Concat(opts.operands, input.pieces(items)))
	}
	var outs []value
	for _, line := range input.lines() {
		outs = append(outs, c.runWith(opts.operands, cmp.Or(join(opts.values("-I -J --replace"), "").text, "{}"), line))
	}
	return join(outs, "")
}

func (c *checker) parallel(k call) value {
	template, items := leadingOptions(k.args, "-j --jobs -n -N -S --colsep -a").operands, c.stdin.lines()
	if at := indexOf(template, "::: ::::"); at >= 0 {
		template, items = template[:at], template[at+1:]
	}
	if len(items) == 0 {
		items = []value{opaque(0)}
	}
	c.stdin = value{}
	var outs []value
	for _, item := range items {
		if len(template) > 0 {
			item = quote([]value{item})
		}
		outs = append(outs, c.runWith([]value{{text: "sh"}, {text: "-c"}, join(withPlaceholder(template), " ")}, "{}", item))
	}
	return join(outs, "")
}
