package packages

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"postern/internal/userpath"
)

// uvFlags are the options of uv, 'uv tool run' and 'uv run' that have a meaning here.
type uvFlags struct {
	set                              *pflag.FlagSet
	from, python, directory, project string
	with                             []string
	noProject                        bool
	options                          []string // for 'uv pip install', as --name=value
}

func newUVFlags() *uvFlags {
	f := &uvFlags{set: pflag.NewFlagSet("uv", pflag.ContinueOnError)}
	f.set.SetInterspersed(false)
	f.set.SetOutput(io.Discard)
	f.set.StringVar(&f.from, "from", "", "")
	f.set.StringVarP(&f.python, "python", "p", "", "")
	f.set.StringVar(&f.directory, "directory", "", "")
	f.set.StringVar(&f.project, "project", "", "")
	f.set.BoolVar(&f.noProject, "no-project", false, "")
	f.set.StringArrayVarP(&f.with, "with", "w", nil, "")

	// Each word is NAME[,SHORT][>NAME IN 'uv pip install'].
	define := func(words string, valued, kept bool) {
		for word := range strings.FieldsSeq(words) {
			word, renamed, _ := strings.Cut(word, ">")
			name, short, _ := strings.Cut(word, ",")
			f.set.FuncP(name, short, "", func(value string) error {
				switch option := "--" + cmp.Or(renamed, name); {
				case kept && valued:
					f.options = append(f.options, option+"="+value)
				case kept:
					f.options = append(f.options, option)
				}
				return nil
			})
			if !valued {
				f.set.Lookup(name).NoOptDefVal = "true"
			}
		}
	}
	define(`index default-index index-url,i extra-index-url find-links,f index-strategy allow-insecure-host config-file
		resolution prerelease fork-strategy exclude-newer exclude-newer-package torch-backend config-setting,C
		constraints,c constraint>constraints build-constraints,b overrides with-requirements>requirements
		no-build-isolation-package no-build-package>only-binary no-binary-package>no-binary`, true, true)
	define(`no-index no-sources no-build-isolation no-build no-binary>no-binary=:all:
		native-tls system-certs no-config`, false, true)
	// These concern uv's output, its cache, or when it looks for a newer version.
	define(`cache-dir color link-mode refresh-package upgrade-package,P reinstall-package python-preference`, true, false)
	define(`quiet,q verbose,v no-cache,n isolated refresh upgrade,U reinstall offline no-progress no-env-file
		managed-python no-managed-python no-python-downloads frozen locked no-sync no-dev compile-bytecode`, false, false)
	return f
}

// parseUV reads the arguments of uv. It returns nil unless they run something.
func parseUV(args []string, dir string) (*Request, error) {
	f, runs := newUVFlags(), slices.Contains(args, "run")
	err := f.set.Parse(args)
	args, tool := f.set.Args(), false
	switch {
	case err != nil && runs:
	case len(args) > 1 && args[0] == "tool" && (args[1] == "run" || args[1] == "uvx"):
		tool, err = true, f.set.Parse(args[2:])
	case len(args) > 0 && args[0] == "run":
		err = f.set.Parse(args[1:])
	default:
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("this use of uv is not supported in the sandbox: %w; remove the option, or put it after the command if it is the server's", err)
	}
	if args = f.set.Args(); len(args) == 0 {
		return nil, errors.New("uv needs a command to run, as in 'uvx PACKAGE'")
	}
	if dir, err = userpath.Expand(cmp.Or(f.directory, "."), dir); err != nil {
		return nil, err
	}
	r := &Request{Dir: dir, Args: args[1:], source: pypi{}, command: args[0], python: f.python}
	if path, ok := localPath(f.python, dir); ok {
		r.python = path
	}
	switch version, isPython := strings.CutPrefix(args[0], "python"); {
	case !tool && isScript(args[0]):
		r.command, r.Args = "python", args
	case !tool:
	case f.from != "":
		r.specs = []string{requirement(f.from, dir)}
	case isPython && strings.Trim(version, "@.0123456789") == "":
		r.command, r.python = "python", cmp.Or(strings.TrimPrefix(version, "@"), f.python)
	default:
		r.specs = []string{requirement(args[0], dir)}
		r.command, _ = pypiOrigin(r.specs[0])
	}
	for _, list := range f.with {
		for _, spec := range splitRequirements(list) {
			r.specs = append(r.specs, requirement(spec, dir))
		}
	}
	for _, option := range f.options {
		name, value, _ := strings.Cut(option, "=")
		if slices.Contains(uvPathOptions(), name) && !strings.Contains(value, "://") {
			if value, err = userpath.Expand(value, dir); err != nil {
				return nil, fmt.Errorf("uv %s: %w", name, err)
			}
			option = name + "=" + value
		}
		r.options = append(r.options, option)
	}
	if inProject := f.project != "" || f.directory != "" && isProject(dir); !tool && !f.noProject && (inProject || len(r.specs) == 0) {
		return r, r.useProject(f.project)
	}
	return r, nil
}

func uvPathOptions() []string {
	return []string{"--find-links", "--constraints", "--build-constraints", "--overrides", "--requirements", "--config-file"}
}

func isProject(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "pyproject.toml"))
	return err == nil
}

// useProject has 'uv run' use the environment that 'uv sync' has made. To sync
// here would give the project's files to a process that has the network.
func (r *Request) useProject(project string) error {
	start, err := userpath.Expand(cmp.Or(project, "."), r.Dir)
	if err != nil {
		return err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		command := filepath.Join(dir, ".venv", "bin", filepath.Base(r.command))
		if _, err := os.Stat(command); err == nil {
			r.Installed = append([]string{command}, r.Args...)
			return nil
		}
	}
	return fmt.Errorf("'uv run' cannot install a project from inside the sandbox, and no .venv there has %s; run 'uv sync' in %s first", r.command, start)
}

// requirement turns uv's own spellings, NAME@VERSION and NAME@latest, into
// standard ones, and makes a path absolute.
func requirement(spec, dir string) string {
	if path, ok := localPath(spec, dir); ok {
		return path
	}
	name, version, found := strings.Cut(spec, "@")
	switch {
	case !found || strings.ContainsAny(name+version, ":/"):
		return spec
	case version == "latest":
		return name
	}
	return name + "==" + version
}

// splitRequirements splits "a[x,y],b>=1,<2" into its two requirements.
func splitRequirements(list string) []string {
	var specs []string
	for part := range strings.SplitSeq(list, ",") {
		last := len(specs) - 1
		if last >= 0 && (strings.Count(specs[last], "[") > strings.Count(specs[last], "]") || strings.IndexAny(strings.TrimSpace(part), "<>=!~") == 0) {
			specs[last] += "," + part
		} else if part = strings.TrimSpace(part); part != "" {
			specs = append(specs, part)
		}
	}
	return specs
}

// pypiOrigin returns the name in a requirement, if it has one, and the URL or
// path that it comes from, if that is not the index.
func pypiOrigin(spec string) (name, location string) {
	end := strings.IndexAny(spec+" ", " [(<>=!~;@")
	if filepath.IsAbs(spec) || strings.ContainsAny(spec[:end], ":/") {
		return "", spec
	}
	if _, location, found := strings.Cut(spec, "@"); found {
		location, _, _ = strings.Cut(strings.TrimSpace(location), " ")
		return spec[:end], location
	}
	return spec[:end], ""
}

// normalize makes the spellings of one Python name equal (PEP 503).
func normalize(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
}
