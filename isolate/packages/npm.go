package packages

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
)

type npm struct{}

const npmBin = "node_modules/.bin"

func (npm) prefix() string { return "npm:" }
func (npm) bin() string    { return npmBin }

func (npm) identity(spec string) string {
	name, location := npmOrigin(spec)
	if bare, ok := bareURL(location); ok {
		return bare
	}
	return name + location
}

func (npm) plan(r *Request, f *fetch, target, cache string) (*plan, error) {
	installer, err := lookPath("npm", f.Env)
	if err != nil {
		return nil, err
	}
	node, err := lookPath("node", f.Env)
	if err != nil {
		return nil, err
	}
	if err := f.refuseTainted(installer, node); err != nil {
		return nil, err
	}
	settings, err := readNPMSettings(r, f.Env, node)
	if err != nil {
		return nil, err
	}
	if settings.get("registry") == "" { // then it is the one built into this npm
		registry, err := f.query("node", step{
			argv:  []string{installer, "config", "get", "registry"},
			files: map[string][]byte{"npm_config_userconfig": npmSettings{}.file(false), "npm_config_globalconfig": nil},
		})
		if err != nil {
			return nil, err
		}
		settings["registry"] = []string{registry}
	}
	p := &plan{runtime: "node"}
	settings.applyTo(p)
	builds := false // npm runs a script of a folder or a repository as it unpacks it
	for _, spec := range r.specs {
		_, location := npmOrigin(spec)
		p.reach(location)
		builds = builds || location != "" && !slices.Contains([]string{".tgz", ".gz"}, filepath.Ext(location))
	}
	command := func(withCredentials bool, args ...string) step {
		return step{
			argv:  slices.Concat([]string{installer, "--prefix=" + target, "--cache=" + cache, "--install-links", "--save-exact"}, args),
			files: map[string][]byte{"npm_config_userconfig": settings.file(withCredentials), "npm_config_globalconfig": nil},
		}
	}
	// No code of a package may run beside the user's registry token: with it,
	// and the registry in reach, a script could publish in the user's name.
	install := append([]string{"install", "--"}, r.specs...)
	switch {
	case !settings.hasCredentials():
		p.steps = []step{command(false, install...)}
	case builds:
		p.steps = []step{command(false, install...)}
		p.advice = "A package that is built from a folder or a repository is fetched without your registry token."
	default:
		// --ignore-scripts does not keep a dependency from a repository from running code.
		download := append([]string{"--ignore-scripts", "--allow-git=none", "--git=/bin/false"}, install...)
		p.steps = []step{command(true, download...), command(false, "rebuild")}
		p.advice = "No dependency is fetched with git beside your registry token. If the package has one, give npx a --userconfig FILE with no token."
	}
	return p, nil
}

type packageJSON struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Bin          jsontext.Value    `json:"bin"` // a path, or an object of them
	Dependencies map[string]string `json:"dependencies"`
}

func readPackageJSON(installed fs.FS, dir string) (packageJSON, error) {
	var manifest packageJSON
	text, err := readInstalled(installed, path.Join(dir, "package.json"))
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), &manifest, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	return manifest, err
}

func (npm) inspect(r *Request, installed fs.FS) (resolved, error) {
	top, err := readPackageJSON(installed, ".")
	if err != nil {
		return resolved{}, err
	}
	found := resolved{Command: r.command}
	var versions []string
	for _, name := range slices.Sorted(maps.Keys(top.Dependencies)) {
		manifest, err := readPackageJSON(installed, path.Join("node_modules", name))
		if err != nil {
			return resolved{}, err
		}
		versions = append(versions, termtext.Clip(manifest.Name+"@"+manifest.Version, 300))
		if first, _ := npmOrigin(r.specs[0]); first == name {
			if err := checkVersion(manifest.Version); err != nil {
				return resolved{}, err
			}
			found.Pin = name + "@" + manifest.Version
		}
		if found.Command == "" {
			if found.Command, err = manifest.command(); err != nil {
				return resolved{}, err
			}
		}
	}
	found.Package = strings.Join(versions, " ")
	return found, nil
}

// command chooses as npx does: the only script, or else the one named like the package.
func (m packageJSON) command() (string, error) {
	own := path.Base(m.Name)
	if m.Bin.Kind() == '"' {
		return own, nil
	}
	var bins map[string]string
	_ = json.Unmarshal(m.Bin, &bins) // Anything else provides no command.
	names := slices.Sorted(maps.Keys(bins))
	switch {
	case len(slices.Compact(slices.Sorted(maps.Values(bins)))) == 1:
		return path.Base(names[0]), nil
	case bins[own] != "":
		return own, nil
	case len(bins) == 0:
		return "", fmt.Errorf("%s provides no command to run", m.Name)
	}
	return "", fmt.Errorf("%s provides the commands %s; choose one with 'npx -y --package %[1]s COMMAND'", m.Name, strings.Join(names, ", "))
}
