package register

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"postern/broker/denials"
	"postern/internal/environ"
	"postern/internal/userpath"
	"postern/isolate"
)

// Paths returns the existing files and folders that an expanded entry's arguments name.
func (e Entry) Paths() []string {
	var paths []string
	for _, grant := range pathGrants(e.arguments(), e.Dir) {
		if grant.Flag == denials.AllowRead {
			paths = append(paths, grant.Value)
		}
	}
	return paths
}

func (e Entry) arguments() []string { return e.Argv[min(1, len(e.Argv)):] }

// settings returns the arguments, and the values of the variables, that may name a path.
func (e Entry) settings() []string {
	settings := slices.Clone(e.arguments())
	for _, variable := range e.Env {
		if name, value, _ := strings.Cut(variable, "="); !denials.DescribesMachine(name) {
			settings = append(settings, value)
		}
	}
	return settings
}

// pathGrants returns the grants that words seem to need, in the working folder dir.
func pathGrants(words []string, dir string) []denials.Denial {
	var grants []denials.Denial
	seen := map[string]bool{}
	for _, word := range words {
		if _, grant, isPath := denials.ForArgument(word, dir); isPath && !seen[grant.Value] {
			grants, seen[grant.Value] = append(grants, grant), true
		}
	}
	return grants
}

// ProposePaths offers the paths among an expanded entry's arguments and variables.
// Reading is ticked for one that exists, unless it holds the whole home folder or a
// project's file reaches out for it: a tick is granted to the server's first start,
// before anyone has seen the list. Reading is not offered for what the sandbox shows
// anyway, such as the server's own script.
func ProposePaths(e Entry) Checklist {
	if e.URL != "" || e.ServeArgs.Last("isolate") == "off" {
		return nil
	}
	home, _ := os.UserHomeDir()
	program, _ := isolate.Resolve(e.Argv, e.Dir, environ.Set(os.Environ(), e.Env...)) // at worst, all is offered
	var list, folders Checklist
	for _, grant := range pathGrants(e.settings(), e.Dir) {
		holds := func(folder string) bool { return userpath.Within(grant.Value, folder) }
		if slices.ContainsFunc(program.Show, holds) && !slices.ContainsFunc(program.Conceal, holds) && isFile(grant.Value) {
			list = append(list, item{"allow-write", grant.Value, "", ' '})
			continue
		}
		read := item{"allow-read", grant.Value, "", 'x'}
		switch folder := filepath.Dir(grant.Value); {
		case userpath.Within(home, grant.Value):
			read.note, read.mark = "holds your whole home folder", ' '
		case grant.Flag != denials.AllowRead:
			read.note, read.mark = "holds a file that the server may want to create", ' '
		case isFile(grant.Value) && !userpath.Within(home, folder):
			folders = append(folders, item{"allow-write", folder, "to replace " + filepath.Base(grant.Value) + ", or keep a journal beside it", ' '})
		}
		if read.mark == 'x' && e.isShared() && !leadsInto(grant.Value, e.Project) {
			read.note, read.mark = "lies outside the project", ' '
		}
		list = append(list, read, item{"allow-write", grant.Value, "", ' '})
	}
	for _, folder := range folders {
		if !slices.ContainsFunc(list, func(it item) bool { return it.value == folder.value }) {
			list = append(list, folder)
		}
	}
	return list
}

// leadsInto follows links, since a repository can hold one to anywhere.
func leadsInto(file, folder string) bool {
	file, _ = filepath.EvalSymlinks(file) // on failure it is empty, and so in no folder
	folder, _ = filepath.EvalSymlinks(folder)
	return userpath.Within(file, folder)
}

func (e Entry) isShared() bool { return e.Project != "" && !e.Local }

// Portable spells the paths in grants as the entry does, if it is in a project's
// file. They then hold on a teammate's machine just as the entry's own do.
func (e Entry) Portable(grants Flags) Flags {
	if !e.isShared() {
		return grants
	}
	expanded, _ := e.Expand(os.LookupEnv) // what has no value here matches no grant
	x := expander{entry: e, lookup: os.LookupEnv}
	spellings := map[string]string{}
	for _, word := range e.settings() {
		word = denials.ValueOf(word)
		_, grant, isPath := denials.ForArgument(x.one(word), expanded.Dir)
		if !isPath {
			continue
		}
		for _, spelled := range []string{word, path.Dir(word)} {
			if meant, _ := userpath.Expand(x.one(spelled), expanded.Dir); meant == grant.Value {
				spellings[meant] = e.inWorkspace(spelled)
			}
		}
	}
	var portable Flags
	for _, flag := range grants.split() {
		name, value := flag.first()
		if spelled, known := spellings[value]; known && flag.Has("allow-read", "allow-write") {
			flag = Flags{}.With(name, spelled)
		}
		portable = append(portable, flag...)
	}
	return portable
}

// inWorkspace ties a relative path to the project, since an editor may start a
// server in another folder, where the path would grant something else.
func (e Entry) inWorkspace(spelled string) string {
	if e.Client != Cursor && e.Client != VSCode || e.Dir != "" || filepath.IsAbs(spelled) || strings.ContainsAny(spelled[:1], "$~") {
		return spelled
	}
	return strings.TrimSuffix("${workspaceFolder}/"+path.Clean(spelled), "/.")
}

// ownPaths returns the granted paths that only this user's machine is likely to have.
func (e Entry) ownPaths(flags Flags) []string {
	home, _ := os.UserHomeDir()
	return slices.DeleteFunc(slices.Concat(flags.All("allow-read"), flags.All("allow-write")), func(granted string) bool {
		return !userpath.Within(granted, home) && !userpath.Within(granted, e.Project)
	})
}
