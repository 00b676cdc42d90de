package shell

import (
	"cmp"
	"strings"
)

// gitCommandSettings are settings whose value git runs.
const gitCommandSettings = `core.pager core.editor core.sshcommand core.fsmonitor core.askpass sequence.editor pager.* alias.*
	diff.external *.textconv filter.* credential.helper gpg.program`

const gitValued = "-C -c --git-dir --work-tree --namespace"

// git follows what git runs and the files it rewrites. The rules hold the rest.
func (c *checker) git(k call) value {
	defer c.subshell()()
	global := leadingOptions(k.args, gitValued)
	for _, dir := range global.values("-C --work-tree") {
		c.access(Mention, dir)
		c.changeDir([]value{dir})
	}
	verb, args := global.first(), after(global.operands, 1)
	for _, setting := range global.values("-c") {
		name, text, _ := strings.Cut(setting.text, "=")
		c.gitSetting(name, setting.with(text))
		if name == "alias."+verb && !strings.HasPrefix(text, "!") {
			c.child(value{text: "git " + text + ` "$@"`}, args)
		}
	}
	opts := parseOptions(args, "-m --message -F --file -b -B -x --exec -e -S -G --grep --author --source -s --output --upload-pack --receive-pack --depth --branch")
	for _, file := range opts.values("-F --file") {
		c.read(file)
	}
	for _, file := range opts.values("--output") {
		c.access(Overwrite, file)
	}
	for _, command := range opts.values("--upload-pack --receive-pack") {
		c.child(command, nil)
	}
	each := func(how Access) {
		for _, file := range opts.operands {
			c.guard(how, c.locate(file.text, false))
		}
	}
	switch verb {
	case "rev-parse":
		if opts.has("--show-toplevel") {
			return value{text: c.project + "\n"}
		}
	case "ls-files", "status":
		return value{text: "./" + unknown + "\n"}
	case "diff", "show", "log", "archive", "bundle", "format-patch":
		if opts.has("--no-index") {
			return opaque(c.input(ReadTree, opts.operands).taint)
		}
		if opts.has("--name-only") {
			return value{text: "./" + unknown + "\n"}
		}
		return opaque(local)
	case "add", "hash-object", "blame":
		for _, file := range opts.operands {
			c.gather(file)
		}
	case "grep":
		if opts.has("--no-index --untracked") {
			return c.grep(opts, after(opts.operands, 1), ReadTree)
		}
		return value{"./" + unknown + "\n", local}
	case "rm", "mv", "restore", "checkout":
		if !opts.has("--cached --staged") || opts.has("--worktree -W") {
			each(Delete)
		}
	case "clone":
		folder := c.locate(cmp.Or(join(after(opts.operands, 1), "").text, strings.TrimSuffix(baseName(opts.first()), ".git")), true)
		if c.guard(Fill, folder); remoteHost(opts.first()) != "" && folder.path != c.project {
			c.files[folder.path] = opaque(downloaded)
		}
	case "remote":
		// Adding origin and pushing to it is how a repository is first published.
		if len(opts.operands) > 2 && listed("add set-url", opts.first()) && (opts.first() != "add" || opts.operands[1].text != "origin") {
			c.files["remote "+opts.operands[1].text] = opts.operands[2]
		}
	case "push":
		if url, ok := c.files["remote "+cmp.Or(opts.first(), "origin")]; ok && remoteHost(url.text) != "" {
			c.send(opaque(local), remoteHost(url.text))
		}
	case "apply", "am":
		c.patch(c.input(Read, opts.operands))
	case "config":
		if len(opts.operands) > 1 {
			c.gitSetting(opts.first(), opts.operands[1])
		}
	case "rebase", "difftool":
		for _, command := range opts.values("-x --exec") {
			c.child(command, nil)
		}
	case "submodule", "bisect":
		if at := indexOf(args, "foreach run"); at >= 0 {
			c.child(join(leadingOptions(args[at+1:], "").operands, " "), nil)
		}
	}
	return opaque(0)
}

func (c *checker) gitSetting(name string, setting value) {
	name = strings.ToLower(name)
	command, escaped := strings.CutPrefix(setting.text, "!")
	if fits(gitCommandSettings, name) && (escaped || !strings.HasPrefix(name, "alias.")) {
		c.child(setting.with(command), nil)
	}
}

// patch judges the files that a unified diff, or a patch of Codex, changes.
func (c *checker) patch(diff value) {
	for line := range strings.FieldsFuncSeq(diff.text, endsLine) {
		text := strings.TrimSpace(line)
		if action, name, ok := strings.Cut(text, ": "); ok && strings.HasPrefix(action, "*** ") {
			how := Replace
			switch action {
			case "*** Update File":
				how = Edit
			case "*** Delete File":
				how = Delete
			}
			for _, path := range c.toolPaths(name) {
				c.access(how, value{text: path})
			}
			continue
		}
		for _, header := range []string{"+++ ", "--- ", "rename from ", "rename to "} {
			if name, ok := strings.CutPrefix(line, header); ok {
				name, _, _ = strings.Cut(strings.Trim(name, "\"\r"), "\t")
				c.access(Edit, value{text: strings.TrimPrefix(strings.TrimPrefix(name, "a/"), "b/")})
			}
		}
	}
}
