package packages

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/environ"
)

type pypi struct{}

func (pypi) prefix() string { return "pypi:" }
func (pypi) bin() string    { return "bin" }

func (pypi) identity(spec string) string {
	name, location := pypiOrigin(spec)
	if bare, ok := bareURL(location); ok {
		return bare
	}
	return cmp.Or(location, normalize(name))
}

func (pypi) plan(r *Request, f *fetch, target, cache string) (*plan, error) {
	uv, err := lookPath("uv", f.Env)
	if err != nil {
		return nil, err
	}
	p := &plan{}
	if p.runtime, err = f.findPython(uv, r.python); err != nil {
		return nil, err
	}
	settings, err := readUVSettings(r, f.Env)
	if err != nil {
		return nil, err
	}
	install, err := settings.applyTo(p)
	if err != nil {
		return nil, err
	}
	common := []string{"--cache-dir=" + cache, "--no-python-downloads", "--no-progress"}
	// The environment is moved into the server's home afterwards.
	p.steps = []step{{argv: slices.Concat([]string{uv, "venv", "--no-config", "--no-project", "--relocatable", "--python=" + p.runtime, target}, common)}}
	if len(r.specs) == 0 {
		return p, nil
	}
	install.argv = slices.Concat([]string{uv, "pip", "install", "--python=" + target}, common, settings.options)
	if settings.hasCredentials {
		// To build a package runs its code, which could then read the credentials.
		install.argv = append(install.argv, "--only-binary=:all:")
		p.advice = "Your index has credentials, so only wheels are installed. To let one package's build see them, give uvx --no-binary-package NAME."
	}
	for _, spec := range r.specs {
		_, location := pypiOrigin(spec)
		p.reach(location)
	}
	install.argv = slices.Concat(install.argv, []string{"--"}, r.specs)
	p.steps = append(p.steps, install)
	return p, nil
}

// findPython asks uv on the host, where the user's interpreters are. uv runs each
// one that it considers, with no sandbox, so none may be the server's work.
func (f *fetch) findPython(uv, version string) (string, error) {
	data := cmp.Or(environ.Get(f.Env, "XDG_DATA_HOME"), filepath.Join(environ.Get(f.Env, "HOME"), ".local/share"))
	managed, _ := filepath.Glob(filepath.Join(cmp.Or(environ.Get(f.Env, "UV_PYTHON_INSTALL_DIR"), filepath.Join(data, "uv/python")), "*-*"))
	if err := f.refuseTainted(append(managed, uv, cmp.Or(version, environ.Get(f.Env, "UV_PYTHON")), environ.Get(f.Env, "CONDA_PREFIX"))...); err != nil {
		return "", err
	}
	find := exec.Command(uv, "python", "find", "--system", "--no-project", "--no-python-downloads", "--no-cache")
	if version != "" {
		find.Args = append(find.Args, "--", version)
	}
	var problem bytes.Buffer
	find.Dir, find.Env, find.Stderr = "/", f.untaintedEnv(), &problem
	out, err := find.Output()
	if said := strings.TrimSpace(problem.String()); err != nil {
		if strings.Contains(said, "No interpreter found") {
			said += "\nRun '" + strings.TrimSpace("uv python install "+version) + "' once"
		}
		return "", fmt.Errorf("uv cannot choose a Python: %s", cmp.Or(said, err.Error()))
	}
	return filepath.EvalSymlinks(strings.TrimSpace(string(out)))
}

func (p pypi) inspect(r *Request, installed fs.FS) (resolved, error) {
	found := resolved{Package: "python", Command: r.command}
	if len(r.specs) == 0 {
		return found, nil
	}
	wanted, location := pypiOrigin(r.specs[0])
	records, err := fs.Glob(installed, "lib/*/site-packages/*.dist-info")
	if err != nil {
		return resolved{}, err
	}
	for _, record := range records {
		name, version, _ := strings.Cut(strings.TrimSuffix(path.Base(record), ".dist-info"), "-")
		_, notDirect := fs.Stat(installed, path.Join(record, "direct_url.json"))
		if normalize(name) != normalize(wanted) && (wanted != "" || notDirect != nil) {
			continue
		}
		found.Package, found.Command = normalize(name)+"=="+version, cmp.Or(r.command, name)
		if err := checkVersion(version); err != nil {
			return resolved{}, err
		}
		if location == "" {
			extras := r.specs[0][len(wanted) : len(wanted)+strings.IndexByte(r.specs[0][len(wanted):], ']')+1]
			found.Pin = wanted + extras + "==" + version
		}
		found.Command, err = p.command(installed, record, found.Command)
		return found, err
	}
	return resolved{}, fmt.Errorf("uv did not install %s", p.identity(r.specs[0]))
}

// command finds the script that is called wanted, in any spelling.
func (p pypi) command(installed fs.FS, record, wanted string) (string, error) {
	if _, err := fs.Lstat(installed, path.Join(p.bin(), wanted)); err == nil {
		return wanted, nil
	}
	files, err := readInstalled(installed, path.Join(record, "RECORD"))
	if err != nil {
		return "", err
	}
	var scripts []string
	for line := range strings.Lines(string(files)) {
		if script, ok := strings.CutPrefix(line, "../../../bin/"); ok {
			script, _, _ = strings.Cut(script, ",")
			if normalize(script) == normalize(wanted) {
				return script, nil
			}
			scripts = append(scripts, script)
		}
	}
	return "", fmt.Errorf("the package provides no command %s; it has: %s.\nChoose one with 'uvx --from PACKAGE COMMAND'", wanted, cmp.Or(strings.Join(scripts, ", "), "none"))
}
