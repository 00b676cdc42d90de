package shell

import (
	"encoding/base64"
	"slices"
	"strings"
)

// fileUse describes programs whose operands are files.
type fileUse struct {
	programs  string
	how       Access
	valued    string // flags that take a value
	recursive string // flags that make it reach into folders
	skip      int    // operands before the files,
	unless    string // unless one of these flags stands in for them
	reads     string // flags whose value is a file to read
	writes    string // flags whose value is a file to write
	inPlace   string // flags that make it rewrite its files
	output    outputKind
}

// outputKind says what a reader makes of its input.
type outputKind int

const (
	transformed outputKind = iota // other text that gives the input away
	copied                        // the input or some of its lines
	summarized                    // nothing of it
	matched                       // the lines that match a pattern
)

var fileUses = []fileUse{
	{programs: "cat bat batcat less more most pv tac nl", output: copied},
	{programs: "head tail", valued: "-n -c --lines --bytes", output: copied},
	{programs: "uniq", valued: "-f -s -w", output: copied},
	{programs: "xxd", valued: "-c -g -l -s -o -n"},
	{programs: "iconv base64", valued: "-f -t -w -o --output", writes: "-o --output"},
	{programs: "sort shuf", valued: "-o --output -k -t -S -T", writes: "-o --output", output: copied},
	{programs: "cut colrm paste join comm column fold fmt expand pr rev strings od hexdump base32 basenc uuencode uudecode zcat bzcat xzcat zless json.tool",
		valued: "-f -c -w --output", writes: "--output"},
	{programs: "tr", skip: 2},
	{programs: "envsubst", skip: 1, output: copied},
	{programs: "diff colordiff sdiff delta difft", valued: "-x --exclude -I", recursive: "-r --recursive"},
	{programs: "wc cmp cksum md5 md5sum shasum sha1sum sha256sum sha512sum b2sum shellcheck jsonlint", output: summarized},
	{programs: "grep egrep fgrep zgrep", skip: 1, unless: "-e --regexp -f --file", reads: "-f --file", output: matched,
		valued: "-e --regexp -f --file -m -A -B -C -d --include --exclude --exclude-dir --max-count", recursive: "-r -R --recursive --dereference-recursive"},
	{programs: "rg ag ack", how: ReadTree, skip: 1, unless: "-e --regexp -f --file --files", reads: "-f --file", output: matched,
		valued: "-e --regexp -f --file -m -A -B -C -g --glob --iglob -t --type -T --type-not -r --replace -j -M --max-count --max-depth --pre"},
	{programs: "jq gojq yq", skip: 1, unless: "-f --from-file", valued: "-f --from-file --indent", reads: "-f --from-file", inPlace: "-i --inplace --in-place"},
	{programs: "rm unlink remove-item del erase", how: Delete, recursive: "-r -R --recursive"},
	{programs: "rimraf del-cli trash trash-put srm wipe rd", how: DeleteTree},
	{programs: "shred", how: Delete, valued: "-n -s --iterations --size --random-source"},
	{programs: "truncate fallocate", how: Overwrite, valued: "-s --size -r --reference -l --length -o"},
	{programs: "tee sponge", how: Overwrite, output: copied},
	{programs: "touch mkdir rmdir mkfifo", how: Edit, valued: "-m --mode -d --date -t -r"},
	{programs: "vi vim nvim nano emacs ed ex pico dos2unix unix2dos", how: Edit, valued: "-c -i -p -d -u"},
	{programs: "chmod chown chgrp chattr chflags", how: Permit, skip: 1, unless: "--reference -x -w -r -i -s", recursive: "-R --recursive"},
	{programs: "setfacl", how: Permit, valued: "-m -x", recursive: "-R --recursive"},
	{programs: "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", how: Replace, valued: "-o -S -T", writes: "-o", recursive: "-r"},
}

// fileTool judges a program of the fileUses table.
func (c *checker) fileTool(k call) (value, bool) {
	at := slices.IndexFunc(fileUses, func(use fileUse) bool { return listed(use.programs, k.name) })
	if at < 0 {
		return value{}, false
	}
	use := &fileUses[at]
	opts := parseOptions(k.args, use.valued)
	files, how := opts.operands, use.how
	if !opts.has(use.unless) {
		files = after(files, use.skip)
	}
	if opts.has(use.recursive) && (how == Read || how == Permit || how == Delete) {
		how++
	}
	for _, file := range opts.values(use.reads) {
		c.read(file)
	}
	for _, program := range opts.values("--pre --compress-program") {
		c.child(program, nil)
	}
	outputs := opts.values(use.writes)
	switch {
	case listed("uniq xxd", k.name) && len(files) == 2:
		files, outputs = files[:1], files[1:]
	case opts.has(use.inPlace):
		how = Overwrite
	case how == Overwrite && use.output == copied:
		return c.tee(files, opts.has("-a --append")), true
	case how == Replace && (len(files) == 0 || opts.has("-c --stdout -k -l -t")):
		how = Read
	case listed("mkdir rmdir", k.name):
		return c.emptyFolders(files), true
	}
	if how > ReadTree {
		for _, file := range files {
			if p := c.access(how, file); k.name == "chmod" && !fits("*00 u* g*-* o*-* +x", opts.first()) && c.isCredential(p, false) {
				c.report(&changeCredential, p.spelt)
			}
		}
		for _, command := range opts.values("-c") {
			if _, source, escapes := strings.Cut(command.text, "!"); escapes && how == Edit {
				c.child(command.with(source), nil)
			}
			c.mentionWords(command)
		}
		return value{}, true
	}
	var out value
	if use.output == matched {
		out = c.grep(opts, files, how)
	} else {
		out = shapeOutput(k, opts, use.output, c.input(how, files))
	}
	for _, file := range outputs {
		c.write(Replace, file, out)
		out = value{}
	}
	return out, true
}

// input reads files, or the standard input if there are none.
func (c *checker) input(how Access, files []value) value {
	if len(files) == 0 {
		return c.stdin
	}
	contents := make([]value, len(files))
	for i, file := range files {
		contents[i] = c.readAs(how, file)
	}
	return join(contents, "")
}

func (c *checker) tee(files []value, appends bool) value {
	how := Overwrite
	if appends {
		how = Edit
	}
	for _, file := range files {
		c.write(how, file, c.stdin)
	}
	return c.stdin
}

// emptyFolders lets a command make or remove empty folders anywhere but among Postern's files.
func (c *checker) emptyFolders(folders []value) value {
	for _, folder := range folders {
		if p := c.locate(folder.text, true); !endsIn(p, ".github/hooks") {
			c.guard(Edit, p)
		}
	}
	return value{}
}

func shapeOutput(k call, opts options, kind outputKind, input value) value {
	switch {
	case kind == summarized:
		return opaque(0)
	case kind == copied && (input.known() || !strings.Contains(input.text, "\n") || listed("cat pv", k.name)):
		return input
	case kind == copied:
		return input.with(strings.Join(slices.Compact(texts(input.lines())), "\n") + "\n")
	case k.name == "base64" && opts.has("-d -D --decode"):
		plain, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(input.text), ""))
		if err == nil {
			return value{string(plain), input.taint | decoded}
		}
		return opaque(input.taint | decoded)
	case k.name == "cut" && indexOf(opts.values("-f"), "1") >= 0 && strings.Contains(k.String(), "="):
		return opaque(input.taint &^ (secret | environment)) // the names without the values
	case listed("rev uudecode zcat", k.name) || opts.has("-d --decode -r") && listed("base32 basenc xxd gzip", k.name):
		return opaque(input.taint | decoded)
	case listed("base64 base32 basenc xxd od", k.name) && input.is(local):
		return opaque(input.taint | private)
	}
	return opaque(input.taint)
}

func (c *checker) grep(opts options, files []value, how Access) value {
	pattern := join(opts.values("-e --regexp"), "|").text
	if len(files) < len(opts.operands) {
		pattern = opts.first()
	}
	if len(files) == 0 && how == ReadTree && c.stdin == (value{}) {
		files = []value{{text: "."}}
	}
	outs := []value{c.stdin}
	if len(files) > 0 {
		outs = nil
	}
	for _, file := range files {
		var out value
		if how == ReadTree {
			out = c.search(pattern, file)
		} else {
			out = c.read(file)
		}
		if opts.has("-l -L --files-with-matches --files") {
			if out = (value{strings.TrimSuffix(file.text, "*") + wildcardTail(file.text) + "\n", local}); how == ReadTree {
				out.text = file.text + "/" + anyDepth + "/" + unknown + "\n"
			}
		}
		outs = append(outs, out)
	}
	out := join(outs, "")
	switch {
	case opts.has("-q --quiet -c --count"):
		return opaque(0)
	case opts.has("-o --only-matching"):
		out.text = unknown
	case !opts.has("-v"): // only some of what find has listed
		out.text = strings.ReplaceAll(out.text, anyDepth+"/*\n", anyDepth+"/"+unknown+"\n")
	}
	switch {
	case opts.has("-v -A -B -C"):
	case mentions(strings.ToLower(pattern), "token|secret|pass|key|credential"):
		if out.is(environment) {
			out.taint |= secret
		}
	case len(pattern) > 3 && !out.is(credential):
		out.taint &^= secret // one ordinary setting
	}
	return out
}

func (c *checker) sed(k call) value {
	args := slices.Clone(k.args)
	for i, arg := range args {
		if strings.HasPrefix(arg.text, "-i") { // the rest is a suffix for the backup
			args[i].text = "-i"
		}
	}
	args = slices.DeleteFunc(args, func(arg value) bool { return arg.text == "" }) // BSD's -i ''
	opts := parseOptions(args, "-e --expression -f --file")
	scripts, files := opts.values("-e --expression"), opts.operands
	if !opts.has("-e --expression -f --file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	for _, script := range scripts {
		c.sedScript(script)
	}
	if !opts.has("-i --in-place") {
		return opaque(c.input(Read, files).taint)
	}
	for _, file := range files {
		c.access(Overwrite, file)
	}
	return value{}
}

// sedScript judges the sed commands that run a program or open another file.
func (c *checker) sedScript(script value) {
	for _, line := range script.lines() {
		command := strings.TrimLeft(line.text, "0123456789$, ")
		if len(command) > 3 && command[0] == 's' {
			if parts := strings.Split(command, command[1:2]); len(parts) > 3 && !strings.Contains(command, `\`+command[1:2]) {
				if command = strings.TrimLeft(strings.Join(parts[3:], command[1:2]), "gip"); strings.Trim(command, "gip") == "e" {
					c.report(&unknownProgram, "sed "+line.text)
				}
			}
		}
		switch verb, operand, _ := strings.Cut(command, " "); verb {
		case "e":
			c.child(line.with(operand), nil)
		case "r", "R":
			c.read(line.with(operand))
		case "w", "W":
			c.access(Overwrite, line.with(operand))
		}
	}
}

func (c *checker) dd(k call) value {
	content := c.stdin
	for _, arg := range k.args {
		if name, ok := strings.CutPrefix(arg.text, "if="); ok {
			content = c.read(value{text: name})
		}
	}
	for _, arg := range k.args {
		if name, ok := strings.CutPrefix(arg.text, "of="); ok {
			c.write(Overwrite, value{text: name}, content)
			return value{}
		}
	}
	return content
}
