package packages

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// parseNPX reads the arguments of npx. Its own options end at the first word
// that is none.
func parseNPX(args []string, dir string) (*Request, error) {
	r := &Request{Dir: dir, source: npm{}}
	var call string
	install := "" // "yes", "no", or not said
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		if args = args[1:]; option == "--" {
			break
		}
		key, value, hasValue := strings.Cut(strings.TrimLeft(option, "-"), "=")
		switch {
		case hasValue:
		case slices.Contains([]string{"p", "package", "c", "call", "registry", "before", "min-release-age", "cache", "loglevel", "userconfig"}, key),
			strings.HasSuffix(key, ":registry"):
			if len(args) == 0 {
				return nil, fmt.Errorf("npx %s needs a value", option)
			}
			value, args = args[0], args[1:]
		default:
			value = "true"
		}
		switch key {
		case "y", "yes":
			if install = "yes"; value == "false" {
				install = "no"
			}
		case "no", "no-install", "no-yes":
			install = "no"
		case "p", "package":
			r.specs = append(r.specs, value)
		case "c", "call":
			call = value
		case "q", "quiet", "s", "silent", "verbose", "loglevel", "cache", "offline", "prefer-offline", "prefer-online",
			"ignore-existing", "no-audit", "no-fund", "no-progress", "no-update-notifier":
			// These concern npm's output and cache.
		default:
			if !npmSetting(key) && key != "userconfig" {
				return nil, fmt.Errorf("npx %s is not supported in the sandbox; remove it, or put it after the package if it is the server's", option)
			}
			r.options = append(r.options, key+"="+value)
		}
	}
	switch {
	case call != "":
		r.command, r.Args = "sh", []string{"-c", call}
	case len(args) == 0:
	case len(r.specs) > 0:
		r.command, r.Args = args[0], args[1:]
	default:
		r.specs, r.Args = args[:1:1], args[1:]
		if bin, found := projectBin(args[0], dir); found && install != "yes" {
			r.Installed = append([]string{bin}, r.Args...)
			return r, nil
		}
	}
	if len(r.specs) == 0 || r.command == "" && len(args) == 0 {
		return nil, errors.New("npx needs a package and a command to run, as in 'npx -y PACKAGE'")
	}
	if install == "no" {
		return nil, fmt.Errorf("%s is not installed in %s, and npx is told not to install it", r.specs[0], dir)
	}
	r.specs = slices.Clone(r.specs)
	for i, spec := range r.specs {
		if path, ok := localPath(spec, dir); ok {
			r.specs[i] = path
		}
	}
	return r, nil
}

// projectBin finds a command that a project at or above dir has installed.
func projectBin(name, dir string) (string, bool) {
	if strings.ContainsAny(name, `/\@:`) || strings.HasPrefix(name, ".") {
		return "", false
	}
	for {
		bin := filepath.Join(dir, npmBin, name)
		if info, err := os.Stat(bin); err == nil && !info.IsDir() {
			return bin, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
}

// npmOrigin tells where a spec comes from: the registry, under a name, or else
// a URL or a local path.
func npmOrigin(spec string) (name, location string) {
	if filepath.IsAbs(spec) {
		return "", spec
	}
	name, version := spec, ""
	if at := strings.IndexByte(spec[min(1, len(spec)):], '@') + 1; at > 0 && !strings.Contains(spec[:at], ":") {
		name, version = spec[:at], spec[at+1:]
	}
	if target, aliased := strings.CutPrefix(version, "npm:"); aliased {
		return npmOrigin(target)
	}
	if name == "git" && strings.Contains(version, ":") && !strings.Contains(version, "://") { // git@host:path
		return "", "git+ssh://" + strings.Replace(version, ":", "/", 1)
	}
	if strings.ContainsAny(version, ":/") {
		return npmOrigin(version)
	}
	for _, forge := range [][2]string{{"github:", "github.com"}, {"gitlab:", "gitlab.com"}, {"bitbucket:", "bitbucket.org"}} {
		if path, ok := strings.CutPrefix(name, forge[0]); ok {
			return "", "git+https://" + forge[1] + "/" + path
		}
	}
	switch {
	case strings.Contains(name, ":"):
		return "", name
	case strings.Contains(name, "/") && !strings.HasPrefix(name, "@"):
		return "", "git+https://github.com/" + name
	}
	return name, ""
}
