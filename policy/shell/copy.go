package shell

import (
	"path"
	"slices"
	"strings"

	"postern/internal/wellknown"
)

// copy judges cp, mv, ln, rsync and their kin.
func (c *checker) copy(k call) value {
	valued := "-t --target-directory -S --suffix -m --mode -o --owner -g --group"
	switch k.name {
	case "rsync":
		valued = "-e --rsh --exclude --include --filter -f --exclude-from --files-from --rsync-path --port --bwlimit --chmod --link-dest"
	case "scp":
		valued = "-i -P -o -F -J -l -c -S"
	}
	opts := parseOptions(k.args, valued)
	for _, command := range opts.values("-e --rsh --rsync-path") {
		c.child(command, nil)
	}
	sources := opts.operands
	var target value
	switch folders := opts.values("-t --target-directory"); {
	case len(folders) > 0 && k.name != "rsync":
		target = folders[0].with(folders[0].text + "/")
	case k.name == "install" && opts.has("-d"):
		return c.emptyFolders(sources)
	case len(sources) == 1 && k.name == "ln":
		target = value{text: "./"}
	case len(sources) < 2 || k.name == "rsync" && opts.has("-n --dry-run"):
		return value{}
	default:
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
	}
	for _, source := range sources {
		content := c.take(k, opts, source)
		if host := remoteHost(target.text); host != "" && listed("rsync scp", k.name) {
			c.send(opaque(content.taint|local), host)
			if isLocalHost(host) {
				_, file, _ := strings.Cut(target.text, ":")
				c.put(k, opts, source, value{text: path.Join(c.home, c.tilde(file))}, content)
				c.put(k, opts, source, value{text: c.tilde(file)}, content)
			}
			continue
		}
		c.put(k, opts, source, target, content)
	}
	return value{}
}

// take judges the source of a copy, and returns its content.
func (c *checker) take(k call, opts options, source value) value {
	if host := remoteHost(source.text); host != "" && listed("rsync scp", k.name) {
		_, file, _ := strings.Cut(source.text, ":")
		defer c.elsewhere(true)()
		return opaque(c.read(value{text: c.tilde(file)}).taint | downloaded)
	}
	how := Read
	switch {
	case k.name == "ln" && opts.has("-s --symbolic"):
		c.access(Mention, source)
		return value{}
	case listed("ln link", k.name) || k.name == "cp" && opts.has("-l --link -s"):
		c.access(Mention, source) // a second name is a way to change it
	case k.name == "mv" || opts.has("--remove-source-files"):
		content := c.read(source)
		if p := c.locate(source.text, false); under(p.path, c.home+"/Downloads") && p.path != c.home+"/Downloads" {
			c.guard(Delete, p)
		} else if under(p.path, c.project) && p.path != c.project || strings.HasPrefix(p.path, "/"+unknown) {
			c.access(Delete, value{text: strings.TrimSuffix(source.text, "*") + wildcardTail(source.text)})
		} else {
			c.access(DeleteTree, source)
		}
		return content
	}
	if opts.has("-r -R -a --recursive --archive") {
		how = ReadTree
	}
	content := c.readAs(how, source)
	if p := c.locate(source.text, true); listed("bin sbin", baseName(path.Dir(p.path))) && content.text == unknown {
		return content.with(quote([]value{source}).text + ` "$@"`) // a program under another name
	}
	return content
}

// wildcardTail turns a final * into an unknown name: moving all that a folder
// of the project holds loses none of it.
func wildcardTail(name string) string {
	if strings.HasSuffix(name, "*") {
		return unknown
	}
	return ""
}

// put judges the target of a copy, which may be the new file or its folder.
func (c *checker) put(k call, opts options, source, target, content value) {
	p := c.locate(target.text, true)
	name := baseName(source.text)
	spills := name == "." || name == "*" || k.name == "rsync" && strings.HasSuffix(source.text, "/") || opts.has("-T --no-target-directory")
	isFolder := strings.HasSuffix(target.text, "/") || under(c.home, p.path) || under(c.project, p.path) || c.lookUp(p.path).folder ||
		isTopFolder(p.path) && path.Ext(p.path) == ""
	switch {
	case p.path == "/dev/null" && k.name == "mv":
		c.access(DeleteTree, source)
	case fits("/dev/std* /dev/fd/* /dev/tty", p.path):
		c.show(content)
	case slices.ContainsFunc(opts.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") }):
		if !spills {
			target.text += "/" + name
		}
		c.access(DeleteTree, target)
	case spills:
		c.access(Fill, target)
	case slices.Contains(wellknown.AgentFolders, baseName(p.path)) && path.Ext(name) == "" && !isFolder, slices.Contains(wellknown.AgentFolders, name):
		c.access(Fill, value{text: target.text + "/" + name})
		c.access(Fill, target)
	}
	how := Replace
	if source.text == "/dev/null" {
		how = Overwrite
	}
	targets := []value{target, {text: target.text + "/" + name}}
	if isFolder {
		targets = targets[1:]
	} else if fits(harmlessDevices, p.path) {
		return
	}
	for _, file := range targets {
		if k.name == "ln" && opts.has("-s --symbolic") {
			c.access(how, file)
			c.links[c.locate(file.text, false).path] = source.text
			return
		}
		if !spills {
			c.write(how, file, content)
		}
	}
}

// remoteHost returns the host of [user@]host:path.
func remoteHost(operand string) string {
	if isURL(operand) {
		return Host(operand)
	}
	host, _, ok := strings.Cut(operand, ":")
	if !ok || len(host) < 2 || strings.Contains(host, "/") {
		return ""
	}
	return host[strings.LastIndexByte(host, '@')+1:]
}

// archive judges packing and unpacking.
func (c *checker) archive(k call) value {
	args := slices.Clone(k.args)
	isTar := strings.HasSuffix(k.name, "tar")
	if isTar && len(args) > 0 && !isFlag(args[0].text) { // tar czf NAME
		modes := args[0].text
		if args[0].text = "-" + strings.ReplaceAll(modes, "f", ""); strings.Contains(modes, "f") {
			args[0].text += "f"
		}
	}
	valued := "-d -x -P"
	if isTar {
		valued = "-f --file -C --directory --exclude -X -T -I --use-compress-program --to-command --checkpoint-action --transform"
	} else if strings.HasPrefix(k.name, "7z") {
		valued = "-o -p"
	}
	opts := parseOptions(args, valued)
	for _, command := range opts.values("-I --use-compress-program --to-command --checkpoint-action") {
		c.child(command.with(strings.TrimPrefix(command.text, "exec=")), nil)
	}
	archives, members := opts.values("-f --file"), opts.operands
	packs, unpacks := opts.has("-c --create -r -u"), opts.has("-x --extract")
	if !isTar {
		packs, unpacks = k.name == "zip", k.name == "unzip" && !opts.has("-l -t -p")
		if strings.HasPrefix(k.name, "7z") {
			packs, unpacks, members = opts.first() == "a", listed("x e", opts.first()), after(members, 1)
		}
		archives, members = members[:min(1, len(members))], after(members, 1)
	}
	var content value
	if !packs {
		content = c.input(Read, archives)
	}
	leave := c.subshell()
	for _, folder := range opts.values("-C --directory -d -o") {
		if folder.text != "" {
			c.changeDir([]value{folder})
		}
	}
	if unpacks {
		c.unpack(members, content)
	}
	if packs {
		content = c.input(ReadTree, members)
		for _, member := range members {
			if opts.has("--remove-files -m -sdel") {
				c.access(DeleteTree, member)
			}
		}
	}
	leave()
	if content.text = unknown; !packs {
		return opaque(content.taint &^ secret)
	}
	if len(archives) == 0 || archives[0].text == "-" {
		return content
	}
	c.write(Replace, archives[0], content)
	return value{}
}

func (c *checker) unpack(members []value, archive value) {
	folder := c.access(Fill, value{text: "."})
	if archive.is(downloaded) && folder.path != c.project {
		c.files[folder.path] = opaque(downloaded)
	}
	for _, member := range members {
		c.access(Replace, member)
	}
}
