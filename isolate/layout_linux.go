package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/environ"
	"postern/internal/userpath"
)

// layout works out a sandbox's view of the files. Everything keeps its host
// path, and the mount with the longest path decides about a file.
type layout struct {
	*plan
	walker
	kinds map[string]mountKind // by real path
	data  map[string]string

	user    string
	homes   []string // the real ones
	home    string   // the private one
	grants  []string // real paths
	needed  []string // real paths that the system and the program need
	covered []string // real paths to take out of those, in the landlock tier
}

func newLayout(spec *Spec, p *plan) (*layout, error) {
	l := &layout{plan: p, walker: walker{}, kinds: map[string]mountKind{}, data: map[string]string{}}
	if l.user, l.homes = account(spec.Env); len(l.homes) > 0 {
		p.guard.home = l.homes[0]
	}
	if err := l.addHome(spec.Home); err != nil {
		return nil, err
	}
	if err := errors.Join(l.addGrants(spec.Read, mountRead), l.addGrants(spec.Write, mountWrite)); err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(spec.Read, spec.Write) {
		_, links, _ := l.follow(path)
		for _, link := range links {
			l.protect(link.path) // or the command could choose what the next start grants
		}
	}
	l.addSystem()
	if err := l.addProgram(spec.Program); err != nil {
		return nil, err
	}
	if err := l.addHidden(spec); err != nil {
		return nil, err
	}
	// What is needed and not yet visible is added last, the outermost first.
	slices.Sort(l.needed)
	for _, path := range l.needed {
		if !l.visible(path) {
			l.add(mount{kind: mountReadOnly, path: path})
		}
	}
	if p.tier == Full {
		l.add(mount{kind: mountFolder, path: p.dir})
	}
	return l, nil
}

func (l *layout) add(m mount) {
	if old, ok := l.kinds[m.path]; !ok || m.kind >= old {
		l.kinds[m.path], l.data[m.path] = m.kind, m.data
	}
}

// enclosing is [plan.enclosing] for the mounts added so far.
func (l *layout) enclosing(path string) mount {
	for above := range upward(path) {
		if kind, ok := l.kinds[above]; ok && kind > mountFolder {
			return mount{kind: kind, path: above}
		}
	}
	return mount{}
}

// fromHost reports whether a mount shows the host's files.
func (k mountKind) fromHost() bool {
	return k == mountReadOnly || k == mountRead || k == mountDevice || k.writesHost()
}

func (k mountKind) writesHost() bool { return k == mountWrite || k == mountHome }

func (l *layout) visible(path string) bool { return l.enclosing(path).kind.fromHost() }

// reach resolves path, and adds the links on its way so that it works inside as written.
func (l *layout) reach(path string) (string, error) {
	target, links, err := l.follow(path)
	if err != nil {
		return "", err
	}
	for _, link := range links {
		l.add(link)
	}
	return target, nil
}

// show asks for path to be readable, if it exists.
func (l *layout) show(path string) {
	if target, err := l.reach(path); err == nil {
		l.needed = append(l.needed, target)
	}
}

func (l *layout) addHome(home string) (err error) {
	if !filepath.IsAbs(home) {
		return fmt.Errorf("the private home %q is not an absolute path", home)
	}
	if err = os.MkdirAll(home, 0o700); err == nil {
		l.home, err = l.reach(home)
	}
	if err != nil {
		return fmt.Errorf("cannot create the private home: %w", err)
	}
	l.add(mount{kind: mountHome, path: l.home})
	return nil
}

func (l *layout) addGrants(paths []string, kind mountKind) error {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			return fmt.Errorf("cannot grant %q: it is not an absolute path", path)
		}
		target, err := l.reach(path)
		if err != nil {
			return fmt.Errorf("cannot grant %s: %w; create it, or correct the grant", path, err)
		}
		m := mount{kind: kind, path: target}
		switch mode := l.walker[target].mode; {
		case mode&os.ModeSocket != 0:
			return fmt.Errorf("cannot grant %s: a socket to a program outside would undo the sandbox; --isolate=off runs without one", path)
		case userpath.Within(target, "/proc"), target == "/dev", userpath.Within(target, "/sys") && kind == mountWrite:
			return fmt.Errorf("cannot grant %s: it would undo the sandbox; --isolate=off runs without one", path)
		case mode&os.ModeDevice != 0 && kind == mountRead:
			return fmt.Errorf("cannot grant %s: a device takes orders from whoever can open it, so it needs --allow-write", path)
		case mode&os.ModeDevice != 0:
			m.kind = mountDevice
		}
		l.add(m)
		l.grants = append(l.grants, target)
	}
	return nil
}

func (l *layout) addProgram(program Program) error {
	for _, path := range append([]string{program.Path}, program.Show...) {
		// A command that can replace one of its files with a link must not get
		// to choose what the next start shows.
		target, links, err := l.follow(path)
		planted := slices.IndexFunc(links, func(link mount) bool { return l.enclosing(link.path).kind.writesHost() })
		if err == nil && planted >= 0 && !l.visible(target) && !isRuntime(target) {
			return fmt.Errorf("the link %s leads out of a folder that the command can write; name %s directly, or grant it with --allow-read", links[planted].path, target)
		}
		l.show(path)
	}
	if l.tier == Landlock {
		for _, dir := range program.Listed {
			l.add(mount{kind: mountListed, path: dir})
		}
	}
	return nil
}

// isRuntime reports whether a real path is an interpreter or installed libraries.
func isRuntime(path string) bool {
	name := filepath.Base(path)
	return isSoftware(path) || languageOf(name) != nil && isFile(path) || name == "node_modules" ||
		exists(filepath.Dir(path), "pyvenv.cfg") && slices.Contains(runtimeParts, name) || virtualenvOf(path) != ""
}

// finish returns the mounts, each after those that enclose it.
func (l *layout) finish() (mounts []mount) {
	for path, kind := range maps.Clone(l.kinds) {
		// The folders that lead to a mount must not look writable: what is
		// saved in the private /tmp is lost.
		if rest, ok := strings.CutPrefix(path, "/tmp/"); ok && l.kinds["/tmp"] == mountTemp {
			if top, _, deeper := strings.Cut(rest, "/"); (deeper || kind == mountFolder) && !l.visible("/tmp/"+top) {
				l.add(mount{kind: mountEmpty, path: "/tmp/" + top})
			}
		}
	}
	for path, kind := range l.kinds {
		mounts = append(mounts, mount{kind, path, l.data[path]})
	}
	slices.SortFunc(mounts, byPath)
	return mounts
}

// tempFolder returns where the full tier's command can write, even if a read grant has taken /tmp.
func (l *layout) tempFolder() string {
	if l.kinds["/tmp"] == mountRead {
		return "/dev/shm"
	}
	return "/tmp"
}

// searchPath returns the folders of PATH that hold something visible.
func (l *layout) searchPath(spec *Spec) (dirs []string) {
	host := filepath.SplitList(cmp.Or(environ.Get(spec.Env, "PATH"), defaultPath))
	for i, dir := range slices.Concat(spec.Program.Bin, host) {
		target, _, err := l.follow(dir)
		usable := i < len(spec.Program.Bin) || err == nil && l.visible(target) && filepath.Base(dir) != "shims"
		if usable && filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
