package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call is one program with its arguments.
type call struct {
	name string // as [programName] gives it
	args []value
}

func (k call) String() string {
	return strings.Join(append([]string{k.name}, texts(k.args)...), " ")
}

// simple walks assignments and a command.
func (c *checker) simple(cmd *syntax.CallExpr) value {
	argv := c.fields(cmd.Args)
	if len(argv) == 0 {
		for _, a := range cmd.Assigns {
			c.assign(a)
		}
		return value{}
	}
	for _, a := range cmd.Assigns {
		name := a.Name.Value
		old, wasSet := c.scope.vars[name]
		c.assign(a)
		defer func() {
			if c.scope.set(name, old...); !wasSet {
				delete(c.scope.vars, name)
			}
		}()
	}
	// A definition may not have run, so the program of that name is judged too.
	out := c.run(argv)
	if r := c.routines[argv[0].text]; r != nil {
		return c.invoke(r, argv[1:])
	}
	return out
}

// run judges a command, and returns its output.
func (c *checker) run(argv []value) value {
	if len(argv) == 0 {
		return value{}
	}
	defer c.descend()()
	c.spend(stepCost + 64*len(argv))
	program := argv[0]
	k := call{programName(program.text), argv[1:]}
	switch {
	case program.is(downloaded), isURL(program.text):
		c.report(&runDownload, "")
	case program.is(decoded):
		c.report(&runHidden, "")
	case program.is(shellSetup):
		return value{}
	}
	if strings.Contains(program.text, "/") {
		p := c.locate(program.text, true)
		if _, linked := c.links[c.locate(program.text, false).path]; linked {
			k.name = programName(p.path)
		}
		if _, written := c.written(p); written {
			return c.runFile(program, k.args)
		}
		if c.relate(p.path, c.binary) == same {
			k.name = "postern"
		}
		c.glance(program, func(script value) { c.execute(script, k.args) })
	}
	if isPattern(k.name) && k.name != "[" {
		c.report(&unknownProgram, call{program.text, k.args}.String())
		c.mention(k)
		return opaque(0)
	}
	start := c.work
	printed := c.matchRules(k)
	c.cmdlet(program.text, k)
	out := c.dispatch(k)
	c.leftovers(k, start)
	out.taint |= printed
	return out
}

// programName reduces the ways to name a program to one.
func programName(program string) string {
	name := strings.ToLower(baseName(program))
	for _, suffix := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, suffix)
	}
	if plain := strings.TrimRight(name, "0123456789.-"); listed("python pypy pip perl ruby php lua node bash ksh gpg sqlite", plain) {
		return plain
	}
	if listed("grm gmv gcp gdd gsed gfind gxargs gtar gchmod gchown gshred gtimeout genv gcat ggrep gawk mawk nawk", name) {
		return name[1:]
	}
	return name
}

// dispatch follows what a program does beyond what command patterns can say.
func (c *checker) dispatch(k call) value {
	switch k.name {
	case "postern":
		return c.postern(k)
	case "postern-gateway", "postern-crosscheck", "postern-symbols":
		return c.postern(call{"postern", append([]value{{text: strings.TrimPrefix(k.name, "postern-")}}, k.args...)})
	case "pgrep", "pidof":
		if strings.Contains(k.String(), "postern") {
			return value{text: "postern"} // so that the rule against stopping it sees whose number this is
		}
	case "tree", "info":
		for _, file := range parseOptions(k.args, "-o --output").values("-o --output") {
			c.access(Replace, file)
		}
	case "claude", "codex", "gemini", "cursor-agent":
		c.agent(k)
		return opaque(local)
	case "find":
		return c.find(k)
	case "fd", "fdfind":
		return c.fd(k)
	case "xargs":
		return c.xargs(k)
	case "parallel":
		return c.parallel(k)
	case "git":
		return c.git(k)
	case "ssh", "autossh", "mosh":
		return c.ssh(k)
	case "docker", "podman", "nerdctl", "docker-compose", "podman-compose":
		return c.docker(k)
	case "curl", "wget", "http", "https", "xh", "aria2c", "fetch", "iwr", "irm", "invoke-webrequest", "invoke-restmethod":
		return c.httpClient(k)
	case "cp", "mv", "install", "ln", "link", "rsync", "scp":
		return c.copy(k)
	case "tar", "bsdtar", "zip", "unzip", "7z", "7za":
		return c.archive(k)
	case "sed":
		return c.sed(k)
	case "patch", "apply_patch", "applypatch":
		c.patch(join(append([]value{c.stdin}, k.args...), "\n"))
		c.mention(k)
		return opaque(0)
	case "http.server":
		folder := cmp.Or(join(parseOptions(k.args, "-d --directory").values("-d --directory"), "").text, ".")
		if c.locate(folder, true).path != c.project {
			c.access(ReadTree, value{text: folder})
		}
		return opaque(0)
	case "ssh-keygen":
		if opts := parseOptions(k.args, "-f -t -N -C -b -R -F"); !opts.has("-l -y -R -F") {
			for _, file := range opts.values("-f") {
				c.access(Replace, file)
			}
		}
		return opaque(0)
	case "dd":
		return c.dd(k)
	}
	for _, try := range [...]func(*checker, call) (value, bool){
		(*checker).builtin, (*checker).printer, (*checker).shell, (*checker).wrapper,
		(*checker).fileTool, (*checker).interpreter, (*checker).socketTool,
	} {
		if out, ok := try(c, k); ok {
			return out
		}
	}
	if listed(installers, k.name) {
		c.install(k)
	}
	c.database(k)
	c.cloudCopy(k)
	c.general(k)
	c.embedded(k)
	c.mention(k)
	return opaque(local | c.stdin.taint&(downloaded|decoded))
}

const (
	// inertPrograms neither read nor change what the files they name hold.
	inertPrograms = `: true false test [ sleep wait exit return break continue unset unalias umask ulimit hash type man info
		tldr help whatis apropos stat du df file tree namei lsof getfacl lsattr ssh-add kill pkill pgrep expr seq date cal
		yes tput clear disown jobs fg bg getopts ssh-copy-id uuidgen nproc`
	// installers run what the files they are given hold.
	installers = "dpkg apt apt-get rpm dnf yum installer msiexec open java make kubectl oc deno bun go pip npm crontab at wine"
)

// install objects if a program is handed what the command has just downloaded.
func (c *checker) install(k call) {
	fetched := c.stdin.is(downloaded)
	for _, arg := range k.args {
		fetched = fetched || strings.Contains(arg.text[min(1, len(arg.text)):], ".") && c.files[c.locate(arg.text, true).path].is(downloaded)
	}
	if fetched {
		c.report(&runDownload, k.String())
	}
}

// runFile judges running a script, as far as its content is known.
func (c *checker) runFile(file value, args []value) value {
	content, written := c.written(c.locate(file.text, true))
	if !written {
		c.access(Read, file)
		script := call{programName(file.text), args}
		c.matchRules(script)
		c.destructiveVerb(script)
		c.glance(file, func(content value) { c.execute(content, args) })
		return opaque(local)
	}
	if content.isStored() && !strings.HasPrefix(file.text, "/dev/fd/") {
		c.destructiveVerb(call{programName(file.text), args})
		return opaque(local)
	}
	return c.execute(content, args)
}

// execute judges a script in the language that its first line names.
func (c *checker) execute(script value, args []value) value {
	if first, _, _ := strings.Cut(script.text, "\n"); strings.HasPrefix(first, "#!") && !strings.Contains(first, "sh") {
		c.code(script)
		return opaque(local)
	}
	return c.child(script, args)
}

// quote spells arguments as shell source.
func quote(args []value) value {
	quoted := slices.Clone(args)
	for i, arg := range quoted {
		quoted[i].text = "'" + strings.ReplaceAll(arg.text, "'", `'\''`) + "'"
	}
	return join(quoted, " ")
}
