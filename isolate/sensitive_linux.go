package isolate

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"postern/internal/wellknown"
)

// endings are relative paths by their last element, to be found in any folder.
// They match in any letter case, as some file systems do.
type endings map[string][]string

func newEndings(lists ...[]string) endings {
	e := endings{}
	for _, name := range slices.Concat(lists...) {
		name = strings.ToLower(name)
		e[filepath.Base(name)] = append(e[filepath.Base(name)], "/"+name)
	}
	return e
}

func (e endings) match(path string) bool {
	return slices.ContainsFunc(e[strings.ToLower(filepath.Base(path))], func(ending string) bool {
		return strings.HasSuffix(strings.ToLower(path), ending)
	})
}

var secretEndings = sync.OnceValue(func() endings {
	e := newEndings(wellknown.Credentials, wellknown.UserMCPConfigs, wellknown.ProjectMCPConfigs)
	// These are secret in the home folder only. A project's are part of its build.
	for _, name := range []string{".npmrc", ".yarnrc.yml", ".wrangler"} {
		delete(e, name)
	}
	return e
})

// isSecret reports whether path stays hidden under a wider grant.
func isSecret(path string) bool { return secretEndings().match(path) }

func codeFileNames() []string {
	return slices.Concat(wellknown.ProjectTriggers, wellknown.Startup, wellknown.AgentFolders, wellknown.HookSettings,
		wellknown.ProjectMCPConfigs, []string{wellknown.ProjectPolicy, wellknown.ProjectLock})
}

var codeEndings = sync.OnceValue(func() endings { return newEndings(codeFileNames()) })

// codeParents are the folders, such as .git, that lead to a code file.
var codeParents = sync.OnceValue(func() endings {
	var parents []string
	for _, name := range codeFileNames() {
		if parent := filepath.Dir(name); parent[0] == '.' && parent != "." {
			parents = append(parents, parent)
		}
	}
	return newEndings(parents)
})

// gitControls lie in a git folder. The last sends git to another folder for the others.
var gitControls = []string{"hooks", "config", "config.worktree", "commondir"}

// notableNames returns every last element for which [isSecret] or [runsCode] can be true.
func notableNames() map[string]bool {
	names := map[string]bool{}
	for _, e := range []endings{secretEndings(), codeEndings(), codeParents(), newEndings(gitControls)} {
		for name := range e {
			names[name] = true
		}
	}
	return names
}

// runsCode reports whether other programs take orders from path.
func runsCode(path string, isFolder bool) bool {
	if slices.Contains(gitControls, strings.ToLower(filepath.Base(path))) && isGitFolder(filepath.Dir(path)) {
		return true
	}
	// A link or a file in the place of .git decides where its hooks are.
	return codeEndings().match(path) || !isFolder && codeParents().match(path)
}

// isGitFolder also knows those of bare repositories, submodules and worktrees.
func isGitFolder(dir string) bool {
	return filepath.Base(dir) == ".git" || exists(dir, "HEAD") && (exists(dir, "objects") || exists(dir, "commondir"))
}

// isBulk reports whether a folder is too large, and too unlikely to hold a
// project of the user's, to be searched.
func isBulk(dir string) bool {
	switch filepath.Base(dir) {
	case "node_modules", "site-packages", "__pycache__", ".cache", ".npm", ".rustup", ".pnpm-store":
		return true
	case "objects", "refs", "logs":
		return isGitFolder(filepath.Dir(dir))
	}
	return dir == "/proc" || dir == "/sys" || dir == "/dev"
}
