package isolate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"postern/internal/userpath"
	"postern/internal/wellknown"
)

// homePrograms, relative to the home, are on most people's PATH.
var homePrograms = []string{"bin", ".local/bin", ".cargo/bin", "go/bin"}

// addHidden takes out of the view what a wider path would have brought in.
func (l *layout) addHidden(spec *Spec) error {
	for _, path := range spec.Hide {
		if path == filepath.Join(spec.Dir, wellknown.ProjectPolicy) {
			continue // it is one of the project's files, and only read-only
		}
		target, _, _ := l.follow(path)
		for _, grant := range l.grants {
			if userpath.Within(grant, target) && !userpath.Within(grant, l.home) {
				return fmt.Errorf("cannot grant %s: Postern keeps its key, logs, policy and lock from every sandbox, and so all of %s", grant, path)
			}
		}
		if err := l.hide(path, true); err != nil {
			return err
		}
	}
	secrets := slices.Clone(systemSecrets)
	for _, home := range l.homes {
		for _, name := range slices.Concat(wellknown.Credentials, wellknown.UserMCPConfigs) {
			secrets = append(secrets, home+"/"+name)
		}
	}
	for _, grant := range l.grants {
		for above := range upward(filepath.Dir(grant)) {
			if isSecret(above) {
				secrets = append(secrets, above) // granting one file in it reveals no other
			}
		}
	}
	for _, path := range secrets {
		if err := l.hide(path, false); err != nil {
			return err
		}
	}
	// These are hidden from the program's needs, but a grant reveals them.
	private := slices.Clone(spec.Program.Conceal)
	for _, dir := range append([]string{l.dir}, l.homes...) {
		if userpath.Within(dir, "/usr") && !isSoftware(dir) {
			private = append(private, dir)
		}
	}
	for _, path := range l.needed {
		if !isSoftware(path) && !userpath.Within(path, "/etc") && l.lstat(path).mode.IsDir() {
			for _, name := range wellknown.ProjectMCPConfigs {
				private = append(private, path+"/"+name)
			}
		}
	}
	for _, path := range private {
		if !l.visible(path) && l.lstat(path).err == nil && !slices.Contains(l.needed, path) {
			l.cover(path)
		}
	}
	l.carve()
	l.addCodeFiles()
	return nil
}

// hide keeps path out of the view, now and if it appears later, unless it is granted by name.
func (l *layout) hide(path string, posterns bool) error {
	target, links, err := l.follow(path)
	for _, link := range links {
		l.protect(link.path)
	}
	if slices.Contains(l.grants, target) {
		return nil
	}
	if grant := l.enclosing(target); grant.kind == mountRead || grant.kind == mountWrite {
		coversHome := slices.ContainsFunc(l.homes, func(home string) bool { return userpath.Within(home, grant.path) })
		if l.tier == Landlock && (err == nil || coversHome || posterns) {
			what := "the credentials in "
			if posterns {
				what = "Postern's own "
			}
			return fmt.Errorf("cannot grant %s: it covers %s%s, which only the full sandbox can hide; grant a narrower folder, or see 'postern doctor'", grant.path, what, path)
		}
		l.guard.hidden = append(l.guard.hidden, target)
	}
	if err == nil {
		l.cover(target)
	}
	return nil
}

// cover takes an existing real path out of whatever shows it.
func (l *layout) cover(path string) {
	l.needed = slices.DeleteFunc(l.needed, func(needed string) bool { return needed == path })
	if l.tier == Landlock {
		l.covered = append(l.covered, path)
		return
	}
	if kind := l.enclosing(path).kind; kind == mountHome || !kind.fromHost() && !withinAny(path, l.needed) {
		return
	}
	kind := mountNoFile
	if l.lstat(path).mode.IsDir() {
		kind = mountEmpty
	}
	l.add(mount{kind: kind, path: path})
}

// carve replaces each needed folder that holds a covered path with its other
// entries, since a Landlock rule has no exceptions.
func (l *layout) carve() {
	covered := map[string]bool{} // false for the folders above such a path
	for _, path := range l.covered {
		for above := range upward(path) {
			covered[above] = covered[above] || above == path
		}
	}
	var whole []string
	var split func(path string)
	split = func(path string) {
		hidden, affected := covered[path]
		if !affected {
			whole = append(whole, path)
		}
		if !affected || hidden {
			return
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if entry.Type()&os.ModeSymlink == 0 {
				split(filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, path := range l.needed {
		if hidden, affected := covered[path]; affected && !hidden && !isSoftware(path) {
			l.add(mount{kind: mountListed, path: path}) // Python imports only what it can list
		}
		split(path)
	}
	l.needed = whole
}

// addCodeFiles names the files that run code by their place, not by their name.
func (l *layout) addCodeFiles() {
	if len(l.grants) == 0 {
		return
	}
	var paths []string
	if self, err := os.Executable(); err == nil {
		paths = append(paths, self)
	}
	for _, home := range l.homes {
		for _, name := range slices.Concat(homePrograms, wellknown.Startup, wellknown.AgentFolders) {
			paths = append(paths, home+"/"+name)
		}
	}
	for _, path := range paths {
		target, links, _ := l.follow(path)
		l.protect(target)
		for _, link := range links {
			l.protect(link.path)
		}
	}
}

func (l *layout) protect(path string) {
	if grant := l.enclosing(path); grant.kind == mountWrite && grant.path != path {
		l.guard.readOnly = append(l.guard.readOnly, path)
	}
}
