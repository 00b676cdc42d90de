package register

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"postern/internal/atomicfile"
	"postern/internal/state"
)

// A bookmark leads back to a config that was registered, wherever it is.
type bookmark struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
}

const bookmarkVersion = 1

func remember(dir state.Dir, path string) error {
	text, err := json.Marshal(bookmark{bookmarkVersion, path})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir.Path("configs"), 0o700); err != nil {
		return err
	}
	err = atomicfile.Create(dir.Path("configs", state.FileName(path)+".json"), append(text, '\n'), 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Known returns the configs that [Discover] finds from the working folder, and
// those registered from anywhere else. It returns them even with an error.
func Known(dir state.Dir) ([]string, error) {
	home, homeErr := os.UserHomeDir()
	here, hereErr := os.Getwd()
	paths, err := Discover(home, here), errors.Join(homeErr, hereErr)
	names, _ := fs.Glob(os.DirFS(dir.Path("configs")), "*.json") // the pattern is valid
	for _, name := range names {
		var mark bookmark
		file := filepath.Join(dir.Path("configs"), name)
		text, readErr := os.ReadFile(file)
		if readErr != nil || json.Unmarshal(text, &mark) != nil || mark.Version != bookmarkVersion {
			err = errors.Join(err, fmt.Errorf("%s is not a bookmark of version %d; delete it", file, bookmarkVersion))
			continue
		}
		paths = append(paths, mark.Path)
	}
	return distinctFiles(paths), err
}

// projectConfigs returns the configs of the projects that the user has told Claude
// Code or Codex to trust. A folder that was only visited may be a stranger's.
func (c *Config) projectConfigs() []string {
	if c.Project != "" {
		return nil
	}
	var paths []string
	for _, project := range c.root.Get("projects").Members() {
		trusted := project.Get("hasTrustDialogAccepted").String() == "true" || project.Get("trust_level").String() == "trusted"
		for _, at := range locations {
			if trusted && at.base == inProject {
				paths = append(paths, at.find(project.Key)...)
			}
		}
	}
	return paths
}

// knownEntries passes over a config that cannot be read; `postern status` reports those.
func knownEntries(dir state.Dir, except string) []Entry {
	paths, _ := Known(dir)
	var known []Entry
	for _, path := range paths {
		if !sameFile(path, except) {
			entries, _ := Load(path)
			known = append(known, entries...)
		}
	}
	return known
}

// FindURL returns the URL of the remote server that has the given name in a
// known config.
func FindURL(dir state.Dir, name string) (string, error) {
	var urls []string
	for _, e := range knownEntries(dir, "") {
		if e.URL == "" || e.Name != name && e.ServerName() != name {
			continue
		}
		expanded, err := Entry{Client: e.Client, Path: e.Path, Project: e.Project, URL: e.URL}.Expand(os.LookupEnv)
		if err != nil {
			return "", fmt.Errorf("the URL of %s in %s: %w", name, e.Path, err)
		}
		urls = append(urls, expanded.URL)
	}
	switch len(slices.Compact(urls)) {
	case 0:
		return "", fmt.Errorf("no client's config has a remote server %q; give its URL", name)
	case 1:
		return urls[0], nil
	}
	return "", fmt.Errorf("several remote servers are called %q; give the URL", name)
}
