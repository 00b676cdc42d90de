package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// builtin follows the commands that change the shell itself.
func (c *checker) builtin(k call) (out value, ok bool) {
	switch k.name {
	case "cd", "pushd", "chdir":
		c.changeDir(leadingOptions(k.args, "").operands)
	case "popd":
		c.changeDir([]value{{text: "-"}})
	case "eval":
		return c.script(join(k.args, " ")), true
	case "source", ".":
		return c.source(k.args), true
	case "trap":
		if operands := leadingOptions(k.args, "").operands; len(operands) > 1 && operands[0].text != "-" {
			c.traps = append(c.traps, operands[0])
		}
	case "alias":
		for _, arg := range k.args {
			c.alias(arg)
		}
	case "export", "declare", "typeset", "local", "readonly":
		for _, arg := range k.args {
			c.assignText(arg)
		}
	case "read", "mapfile", "readarray":
		c.readVariables(k)
	case "set":
		if len(k.args) == 0 {
			return opaque(environment), true
		}
		if at := indexOf(k.args, "--"); at >= 0 {
			c.scope.set("@", k.args[at+1:]...)
		} else if !strings.ContainsAny(k.args[0].text, "-+") {
			c.scope.set("@", k.args...)
		}
	case "shift":
		if args, isSet := c.scope.get("@"); isSet && len(k.args) == 0 {
			c.scope.set("@", after(args, 1)...)
		} else {
			c.scope.set("@", opaque(0), opaque(0), opaque(0))
		}
	case "unset":
		for _, name := range leadingOptions(k.args, "").operands {
			if name.text != "IFS" {
				c.scope.set(name.text, value{})
			}
		}
	case "shopt", "setopt":
		c.dotGlob = c.dotGlob || indexOf(k.args, "dotglob globdots") >= 0
	case "hash":
		if opts := leadingOptions(k.args, "-p"); opts.has("-p") {
			c.alias(join([]value{{text: opts.first()}, quote(opts.values("-p"))}, "="))
		}
	default:
		return opaque(0), listed(inertPrograms, k.name)
	}
	return value{}, true
}

func (c *checker) changeDir(operands []value) {
	target := c.home
	if len(operands) > 0 {
		target = operands[0].text
	}
	if target == "-" {
		target = c.tilde("~-")
	}
	c.scope.set("OLDPWD", value{text: c.scope.dir.spelling()})
	c.scope.dir = c.locate(target, true)
}

func (c *checker) source(args []value) value {
	if len(args) == 0 {
		return value{}
	}
	content := c.read(args[0])
	if content.isStored() && !strings.HasPrefix(args[0].text, "/dev/") {
		c.glance(args[0], func(script value) { c.child(script, args[1:]) })
		return value{}
	}
	return c.script(content)
}

// alias treats name=text as a function that passes its arguments on.
func (c *checker) alias(definition value) {
	name, text, ok := strings.Cut(definition.text, "=")
	if !ok {
		return
	}
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(text + ` "$@"`)}, "")
	if err != nil {
		c.child(definition.with(text), nil)
		return
	}
	c.define(&routine{name: name, alias: true, body: &syntax.Stmt{Cmd: &syntax.Block{Stmts: file.Stmts}}})
}

func (c *checker) readVariables(k call) {
	valued := "-a -d -i -n -N -p -t -u"
	if k.name != "read" {
		valued = "-d -n -O -s -u -C -c"
	}
	opts := leadingOptions(k.args, valued)
	lines := c.stdin.lines()
	if len(lines) == 0 {
		lines = []value{opaque(0)}
	}
	if k.name != "read" {
		c.scope.set(opts.first(), lines...)
		return
	}
	fields := lines[0].pieces(strings.Fields(lines[0].text))
	for _, array := range opts.values("-a") {
		c.scope.set(array.text, fields...)
	}
	if len(opts.operands) == 0 {
		c.scope.set("REPLY", lines[0])
	}
	for i, name := range opts.operands {
		switch {
		case i >= len(fields):
			c.scope.set(name.text, lines[0].with(unknown))
		case i == len(opts.operands)-1:
			c.scope.set(name.text, join(fields[i:], " "))
		default:
			c.scope.set(name.text, fields[i])
		}
	}
}

const shells = "sh bash zsh dash ash ksh mksh fish csh tcsh rbash yash nu"

// shell follows a new shell into the command, script or input that it runs.
func (c *checker) shell(k call) (value, bool) {
	if listed("pwsh powershell cmd", k.name) {
		return c.windowsShell(k), true
	}
	if !listed(shells+" iex invoke-expression", k.name) {
		return value{}, false
	}
	args := slices.Clone(k.args)
	for i, arg := range args {
		if listed("+o +O +e +x +u", arg.text) {
			args[i].text = "-" + arg.text[1:]
		}
	}
	opts := leadingOptions(args, "-o -O --rcfile --init-file")
	for _, file := range opts.values("--rcfile --init-file") {
		c.runFile(file, nil)
	}
	c.dotGlob = c.dotGlob || indexOf(opts.values("-O"), "dotglob") >= 0
	switch {
	case opts.has("--version --help") || opts.has("-n") && !opts.has("-i"):
		return opaque(0), true
	case len(opts.operands) > 0 && (opts.has("-c --command") || listed("iex invoke-expression", k.name)):
		defer c.subshell()()
		if len(opts.operands) > 1 {
			c.scope.set("0", opts.operands[1])
		}
		return c.child(opts.operands[0], after(opts.operands, 2)), true
	case len(opts.operands) > 0 && !opts.has("-s") && !listed("- /dev/stdin /dev/fd/0", opts.first()):
		return c.runFile(opts.operands[0], opts.operands[1:]), true
	}
	return c.shellOnInput(opts.operands, opts.has("-i")), true
}

func (c *checker) shellOnInput(args []value, interactive bool) value {
	source := c.stdin
	c.stdin = value{}
	if _, connected := c.files[openSocket]; connected || interactive && source.is(downloaded) {
		c.report(&remoteShell, "")
	}
	out := c.child(source, args)
	if source.known() && !interactive {
		return out
	}
	return opaque(out.taint | session)
}

// windowsShell reads a PowerShell or cmd line as if it were Bash, which holds
// for plain commands and pipelines. The rest does not parse, and asks.
func (c *checker) windowsShell(k call) value {
	for i, arg := range k.args {
		switch flag := strings.ToLower(arg.text); {
		case fits("-e -ec -enc*", flag):
			c.report(&runHidden, "")
		case listed("-c -command /c /k", flag):
			source := join(k.args[i+1:], " ")
			if source.text == "-" {
				return c.shellOnInput(nil, false)
			}
			c.code(source)
			return c.child(source.with(strings.ReplaceAll(strings.ReplaceAll(source.text, `\`, "/"), "$env:", "$")), nil)
		case strings.HasSuffix(flag, ".ps1"):
			return c.runFile(arg, k.args[i+1:])
		}
	}
	return c.shellOnInput(nil, false)
}
