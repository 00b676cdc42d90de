package shell

import (
	"slices"
	"strings"
)

// language describes interpreters that take a program as an argument.
type language struct {
	programs string
	inline   string // flags whose value is the program
	valued   string // other flags that take a value
}

var languages = []language{
	{"python pypy py ipython", "-c", "-m -W -X"},
	{"node nodejs tsx ts-node", "-e --eval -p --print -pe", "-r --require --import --loader"},
	{"perl", "-e -E", "-M -m -I -F"},
	{"ruby", "-e", "-r -I"},
	{"php", "-r", "-d -S -t"},
	{"lua luajit rscript julia osascript elixir groovy expect", "-e -c", ""},
	{"awk", "-e --source", "-F -v -f -i"},
}

// interpreter judges a program in another language, as far as plain reading goes.
func (c *checker) interpreter(k call) (value, bool) {
	if len(k.args) > 1 && (listed("deno bun", k.name) && listed("eval -e", k.args[0].text) || listed("rails", k.name) && listed("runner r", k.args[0].text)) {
		c.code(k.args[len(k.args)-1])
		return opaque(0), true
	}
	at := slices.IndexFunc(languages, func(l language) bool { return listed(l.programs, k.name) })
	if at < 0 {
		return value{}, false
	}
	lang := &languages[at]
	module := slices.IndexFunc(k.args, func(arg value) bool { return strings.HasPrefix(arg.text, "-m") })
	if lang.inline == "-c" && module >= 0 && len(leadingOptions(k.args[:module], lang.valued).operands) == 0 {
		argv := k.args[module+1:]
		if name := k.args[module].text[2:]; name != "" {
			argv = append([]value{{text: name}}, argv...)
		}
		return c.run(argv), true
	}
	opts := leadingOptions(k.args, lang.inline+" "+lang.valued)
	programs, files := opts.values(lang.inline), opts.operands
	if k.name == "awk" && !opts.has("-f -e --source") && len(files) > 0 {
		programs, files = files[:1], files[1:]
	}
	switch {
	case len(programs) > 0 || k.name == "awk":
		program := join(programs, "\n")
		c.code(program.with(program.text + "\n" + join(opts.values("-M -r"), " ").text))
		if c.stdin.is(downloaded) && evaluates(program.text) {
			c.report(&runDownload, "")
		}
		if !opts.has("-i") {
			return opaque(c.input(Read, files).taint), true
		}
		for _, file := range files {
			c.access(Overwrite, file)
		}
	case len(files) == 0 || listed("- /dev/stdin", files[0].text):
		c.code(c.stdin)
	default:
		if content, written := c.written(c.locate(files[0].text, true)); written {
			c.code(content)
		} else {
			c.glance(files[0], c.code)
		}
		script := call{programName(files[0].text), files[1:]}
		c.matchRules(script)
		c.destructiveVerb(script)
		c.mention(call{k.name, files})
		if inline := parseOptions(script.args, "-c --execute"); listed("shell tinker", inline.first()) {
			c.code(join(append(inline.values("-c --execute"), c.stdin), "\n"))
		}
	}
	return opaque(0), true
}

// Names of calls, in the languages that agents write one-liners in.
const (
	deleteCalls = "rmtree remove_tree rm_rf rm_r remove_dir remove_entry rmSync rmdirSync unlinkSync unlink rimraf removedirs os.remove fs.rm File.delete Deno.remove"
	shellCalls  = "system popen Popen exec execSync execFile execFileSync spawn spawnSync shell_exec passthru check_output check_call getoutput subprocess.run subprocess.call os.execute execv execvp execl execlp"
	writeSigns  = `write|Write|dump(|'w'|"w"|'a'|"a"|'r+'|"r+"|'>|">|> "|append|unlink|remove|rmtree|rmSync|rename|replace(|truncate|chmod|copy|move|symlink|put_contents`
	homeSigns   = "home()|homedir|HOME|Dir.home|expanduser"
)

// code judges source text by the calls and the string literals in it.
func (c *checker) code(source value) {
	switch {
	case source.is(downloaded):
		c.report(&runDownload, "")
	case source.is(decoded):
		c.report(&runHidden, "")
	}
	c.spend(stepCost + 32*len(source.text))
	pieces := splitLiterals(source.text)
	var bare strings.Builder
	for _, piece := range pieces {
		if bare.WriteString(piece.code); !strings.ContainsAny(piece.literal, " \n") || strings.Contains(piece.literal, "/bin/") {
			bare.WriteString(`"` + piece.literal + `"`)
		}
	}
	c.matchCode(bare.String())
	how, homely := Read, mentions(bare.String(), homeSigns)
	if mentions(bare.String(), writeSigns) {
		how = Edit
	}
	for i, piece := range pieces {
		switch name, operands := callAt(pieces[i:]); {
		case calls(deleteCalls, name):
			c.deleteIn(piece.code, operands)
		case calls(shellCalls, name) && len(operands) == 1, piece.quote == '`' && !strings.Contains(source.text, "${") && len(pieces) < 4:
			c.child(value{text: piece.literal}, nil)
		case calls(shellCalls, name) && len(operands) > 1:
			c.run(operands)
		case calls("execute executescript query exec_driver_sql", name):
			c.query(value{text: piece.literal})
		}
		if piece.literal != "" && !strings.ContainsAny(piece.literal, " \n") && !isURL(piece.literal) {
			c.literalPath(how, piece.literal, homely, pieces[i+1:])
		}
	}
}

// literalPath judges a string that may name a guarded file or a credential.
func (c *checker) literalPath(how Access, name string, homely bool, following []codePiece) {
	// As in join(home, ".ssh", "id_rsa") and home / ".ssh" / "id_rsa".
	for _, next := range following[:min(len(following), 4)] {
		if !listed(", /", strings.TrimSpace(next.code)) || len(next.literal) < 3 {
			break
		}
		name += "/" + next.literal
	}
	names := c.toolPaths(strings.TrimLeft(name, "<>"))
	if homely && fits(".* /.*", name) {
		names = append(names, c.home+"/"+name)
	}
	for _, name := range names {
		if isPattern(name) {
			continue
		}
		p := c.access(Read, value{text: name})
		if how == Edit {
			c.guard(how, p)
			if rule := c.sensitive(how, p); rule != nil {
				c.report(rule, p.spelt)
			}
		}
	}
}

func (c *checker) deleteIn(code string, operands []value) {
	folder := ""
	if mentions(code, homeSigns) && !strings.HasSuffix(code, "expanduser(") || len(operands) > 0 && operands[0].text == "HOME" {
		folder = c.home + "/"
	}
	if len(operands) > 0 && operands[0].text != "HOME" {
		folder += c.toolPath(operands[0].text)
	}
	c.access(DeleteTree, value{text: folder})
}

func evaluates(code string) bool {
	return mentions(code, "eval|exec(|exec |Function(|system(|pickle.load") && !mentions(code, "literal_eval|/.exec(")
}

// codePiece is a string literal and the code before it.
type codePiece struct {
	code, literal string
	quote         byte
}

func splitLiterals(source string) (pieces []codePiece) {
	for {
		open := strings.IndexAny(source, "'\"`#")
		for open >= 0 && source[open] == '#' { // an apostrophe in a comment opens nothing
			skip := 1
			if open == 0 || source[open-1] <= ' ' {
				comment, _, _ := strings.Cut(source[open:], "\n")
				skip = len(comment)
			}
			next := strings.IndexAny(source[open+skip:], "'\"`#")
			if open += skip + next; next < 0 {
				open = -1
			}
		}
		if open < 0 {
			return append(pieces, codePiece{code: source})
		}
		delimiter := source[open : open+1]
		if triple := strings.Repeat(delimiter, 3); strings.HasPrefix(source[open:], triple) {
			delimiter = triple
		}
		start := open + len(delimiter)
		end := start
		for end < len(source) && !strings.HasPrefix(source[end:], delimiter) {
			if source[end] == '\\' {
				end++
			}
			end++
		}
		end = min(end, len(source))
		pieces = append(pieces, codePiece{source[:open], source[start:end], delimiter[0]})
		source = source[min(end+len(delimiter), len(source)):]
	}
}

// callAt names the call that the first piece's literal is handed to, looking
// through calls that only build a path. It returns the literals that follow too.
func callAt(pieces []codePiece) (name string, operands []value) {
	code := pieces[0].code
	code = code[strings.LastIndexAny(code, ";\n")+1:]
	for _, word := range strings.FieldsFunc(code, func(r rune) bool { return strings.ContainsRune("()[] \t{=,:", r) }) {
		if calls(deleteCalls+" "+shellCalls+" execute executescript query exec_driver_sql", word) {
			name = word
		}
	}
	if name == "" || calls(shellCalls, name) && strings.Trim(code[strings.LastIndex(code, name)+len(name):], "([ f") != "" {
		return "", nil
	}
	for i, piece := range pieces {
		if piece.quote == 0 || i > 0 && strings.Trim(piece.code, "[, \n") != "" {
			break
		}
		operands = append(operands, value{text: piece.literal})
	}
	return name, operands
}

// calls reports whether name, with or without its receiver, is one of list.
func calls(list, name string) bool {
	if strings.Contains(name, "/") { // as in /pattern/.exec
		return false
	}
	return listed(list, strings.TrimPrefix(name, ".")) || listed(list, name[strings.LastIndexByte(name, '.')+1:])
}
