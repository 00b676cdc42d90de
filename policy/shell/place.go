package shell

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"postern/internal/state"
)

// site is a [Context] with its paths in one spelling and their links followed.
type site struct {
	dir, project, home, temp string
	state, key, binary       string
	settings                 []string
	disk                     fs.FS
	onDisk                   map[string]diskEntry
}

type diskEntry struct {
	exists, folder bool
	link           string
}

// place is a path that a command names. It may hold globs and unknown text.
type place struct {
	path     string // absolute and clean, links followed
	spelt    string // the same with links left alone
	relative bool   // reached from the first working folder, never from the root
	climbed  bool   // by way of ..
}

// spelling returns text that leads to p again and keeps how it was reached.
func (p place) spelling() string {
	if p.climbed {
		return p.path + "/-/.."
	}
	return p.path
}

func (c *checker) survey(ctx Context) {
	c.disk, c.onDisk = ctx.Files, map[string]diskEntry{}
	actual := func(name string) string {
		if name == "" {
			return ""
		}
		return c.follow(slashed(name), true)
	}
	c.dir, c.project = cmp.Or(actual(ctx.Dir), "/"+unknown), actual(cmp.Or(ctx.Project, ctx.Dir))
	c.home, c.temp = cmp.Or(actual(ctx.Home), "/home/user"), actual(ctx.Temp)
	c.state = cmp.Or(actual(ctx.State), c.home+"/.postern")
	c.key, c.binary, c.settings = actual(state.Dir(c.state).Key()), actual(ctx.Binary), ctx.Settings
}

// slashed spells a Windows path as Git Bash does: C:\a becomes /c/a.
func slashed(name string) string {
	if runtime.GOOS == "windows" && len(name) > 2 && name[1] == ':' {
		name = "/" + strings.ToLower(name[:1]) + name[2:]
	}
	return filepath.ToSlash(name)
}

// toolPaths returns what a file tool may take name for. To one that knows no
// URLs, file:/../a is the a in its working folder.
func (c *checker) toolPaths(name string) []string {
	paths := []string{c.toolPath(name)}
	if _, isURL := fileInURL(strings.TrimSpace(name)); isURL && strings.Contains(name, "..") {
		paths = append(paths, c.toolPath("./"+strings.TrimSpace(name)))
	}
	return paths
}

// toolPath expands the spellings that an agent's file tools may accept.
func (c *checker) toolPath(name string) string {
	name = strings.TrimSpace(name)
	if file, ok := fileInURL(name); ok {
		name = file
	}
	for _, variable := range []string{"HOME", "POSTERN_HOME"} {
		folder, _ := c.variable(variable)
		name = strings.ReplaceAll(strings.ReplaceAll(name, "${"+variable+"}", folder[0].text), "$"+variable, folder[0].text)
	}
	if root, _, deep := strings.Cut(name, "**"); deep {
		name = root + anyDepth + "/" + baseName(name)
	}
	return c.tilde(name)
}

// locate finds the place that name leads to. With last false, a link at its
// end is itself the place.
func (c *checker) locate(name string, last bool) place {
	c.spend(stepCost/8 + 32*len(name))
	c.located[name] = c.work
	name = slashed(name)
	p := place{climbed: strings.Contains("/"+name+"/", "/../")}
	actual, spelt := name, name
	switch dir := c.scope.dir; {
	case strings.HasPrefix(name, unknown):
		actual, spelt = "/"+name, "/"+name
	case !strings.HasPrefix(name, "/"):
		actual, spelt = dir.path+"/"+name, dir.spelt+"/"+name
		p.relative, p.climbed = dir.relative, p.climbed || dir.climbed
	}
	p.path, p.spelt = c.follow(actual, last), path.Clean(spelt)
	return p
}

// follow cleans an absolute path as the kernel would read it.
func (c *checker) follow(name string, last bool) string {
	const mostLinks, longestPath = 40, 4096
	if len(name) > longestPath {
		name = path.Clean(name)
		name = name[:min(len(name), longestPath)]
	}
	done, links := "", 0
	for more := true; more; {
		var element string
		switch element, name, more = strings.Cut(name, "/"); element {
		case "", ".":
			continue
		case "..":
			if parent := done[:max(0, strings.LastIndexByte(done, '/'))]; parent != "" || isKnown(done) {
				done = parent
			}
			continue
		}
		c.spend(len(done))
		target := ""
		if (more || last) && links < mostLinks {
			target = c.readLink(done + "/" + element)
		}
		if target == "" {
			done += "/" + element
			continue
		}
		if links++; strings.HasPrefix(target, "/") {
			done = ""
		}
		name, more = target+"/"+name, true
	}
	if fits("/private/etc* /private/tmp* /private/var*", done) { // macOS
		return done[len("/private"):]
	}
	return cmp.Or(done, "/")
}

func (c *checker) readLink(name string) string {
	if target, ok := c.links[name]; ok {
		return target
	}
	switch {
	case !strings.HasPrefix(name, "/proc/") && !strings.HasPrefix(name, "/dev/"):
		return c.lookUp(name).link
	case wildcard("/proc/*/root", name):
		return "/"
	case wildcard("/proc/*/cwd", name) && c.scope != nil:
		return c.scope.dir.path
	}
	return "" // these would be read for the wrong process
}

// lookUp asks the file system about a path whose folders are not links.
func (c *checker) lookUp(name string) diskEntry {
	entry, seen := c.onDisk[name]
	if seen || c.disk == nil || !isKnown(name) {
		return entry
	}
	if parent := path.Dir(name); parent != "/" && !c.lookUp(parent).exists {
		c.onDisk[name] = entry
		return entry
	}
	c.spend(stepCost / 4)
	if info, err := fs.Lstat(c.disk, name[1:]); err == nil {
		if entry.exists, entry.folder = true, info.IsDir(); info.Mode()&fs.ModeSymlink != 0 {
			entry.link, _ = fs.ReadLink(c.disk, name[1:])
		}
	}
	c.onDisk[name] = entry
	return entry
}

// relation says where a path lies, seen from another.
type relation int

const (
	apart relation = iota
	above
	same
	below
)

// relate compares a path that may hold globs with a plain one, in which only a
// whole element may be *. Letter case is ignored, as some file systems do.
func (c *checker) relate(name, base string) relation {
	if base == "" {
		return apart
	}
	name, base = strings.TrimPrefix(name, "/"), strings.TrimPrefix(base, "/")
	for name != "" && base != "" {
		element, rest, _ := strings.Cut(name, "/")
		if element == anyDepth {
			if namesFile(baseName(rest), baseName(base), true) {
				return same
			}
			return apart
		}
		want, wantRest, _ := strings.Cut(base, "/")
		if want != "*" && !namesFile(element, want, c.dotGlob) {
			return apart
		}
		name, base = rest, wantRest
	}
	switch {
	case name != "":
		return below
	case base != "":
		return above
	}
	return same
}

// inside reports whether name may be base or something in it.
func (c *checker) inside(name, base string) bool { return c.relate(name, base) >= same }

// under reports whether name is surely base or something in it.
func under(name, base string) bool {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(base, "/"))
	return ok && base != "" && (rest == "" || rest[0] == '/')
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") || !isKnown(name) }

// namesFile reports whether a path element can stand for the given name. One
// that is wholly unknown stands for none.
func namesFile(element, name string, dotGlob bool) bool {
	if strings.EqualFold(element, name) {
		return true
	}
	if !isPattern(element) || strings.Trim(element, unknown) == "" || !dotGlob && name[0] == '.' && element[0] != '.' {
		return false
	}
	pattern := strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(element), unknown, "*"), "[!", "[^")
	if class := strings.Index(pattern, "[[:"); class >= 0 {
		pattern = pattern[:class] + "*"
	}
	matched, _ := path.Match(pattern, strings.ToLower(name))
	return matched
}
