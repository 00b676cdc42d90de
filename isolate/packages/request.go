// Package packages runs what npx and uvx would run, without trusting it twice.
//
// A launcher fetches a package and runs it in one process, which would need
// the registry and the server's secrets at once. Here those are two sandboxes:
// the fetch has the registry and nothing of the server's, and the server has
// its own copy of the package and no registry.
package packages

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"postern/internal/userpath"
)

// Request is a launcher's command line, understood.
type Request struct {
	// Dir is the working folder that the command line asks for.
	Dir string
	// Installed, if not nil, is the command to run in place of the launcher,
	// because the user has installed it in a project. Nothing is to be fetched.
	Installed []string
	// Args are the arguments of the server itself.
	Args []string

	source  source
	tools   string   // the launcher's folder, if it was written with one
	env     []string // variables that the command line sets
	specs   []string // what to install; the first is the server
	command string   // empty: the one that the first package provides
	options []string // that change what is installed, as the installer takes them
	python  string   // the version that uvx was asked for
}

// Parse returns nil if argv starts no launcher. dir is the absolute working
// folder. An error is a launcher that cannot run in a sandbox, with the remedy.
func Parse(argv []string, dir string) (*Request, error) {
	argv, env := Unwrap(argv)
	r, err := parseLauncher(argv, dir)
	if r == nil || err != nil {
		return nil, err
	}
	if r.env = env; r.Installed != nil && len(env) > 0 {
		r.Installed = slices.Concat([]string{"env"}, env, r.Installed)
	}
	if folder := filepath.Dir(argv[0]); folder != "." {
		r.tools, err = userpath.Expand(folder, dir)
	}
	return r, err
}

// Unwrap looks through "env NAME=VALUE…" and a "sh -c" line of plain words. It
// returns the command within, and the variables that are set for it.
func Unwrap(argv []string) (command, env []string) {
	if name := programName(argv[0]); len(argv) == 3 && argv[1] == "-c" && (name == "sh" || name == "bash" || name == "zsh") &&
		!strings.ContainsAny(argv[2], "$`;&|<>()*?[{~#\n") {
		if words, err := shell.Fields("env "+strings.TrimPrefix(argv[2], "exec "), func(string) string { return "" }); err == nil {
			argv = words
		}
	}
	for programName(argv[0]) == "env" && len(argv) > 1 {
		for argv = argv[1:]; len(argv) > 1 && strings.IndexByte(argv[0], '=') > 0 && argv[0][0] != '-'; argv = argv[1:] {
			env = append(env, argv[0])
		}
	}
	return argv, env
}

func parseLauncher(argv []string, dir string) (*Request, error) {
	program, args := programName(argv[0]), argv[1:]
	verb := ""
	if len(args) > 0 {
		verb = args[0]
	}
	switch {
	case program == "npx":
		return parseNPX(args, dir)
	case program == "npm" && (verb == "exec" || verb == "x"):
		request, err := parseNPX(args[1:], dir)
		if err == nil && len(request.Args) > 0 && request.Args[0] == "--" && request.Installed == nil {
			request.Args = request.Args[1:]
		}
		return request, err
	case program == "uvx":
		return parseUV(append([]string{"tool", "run"}, args...), dir)
	case program == "uv":
		return parseUV(args, dir)
	case program == "bunx", program == "pnpx", verb == "dlx" && (program == "pnpm" || program == "yarn"), program == "bun" && verb == "x":
		return nil, fmt.Errorf("%s needs the registry, which a sandboxed server does not have; write 'npx -y' in its place", program)
	case program == "pipx" && verb == "run":
		return nil, fmt.Errorf("%s needs the registry, which a sandboxed server does not have; write 'uvx' in its place", program)
	case slices.Contains([]string{"docker", "docker-compose", "podman", "podman-compose", "nerdctl", "finch"}, program):
		return nil, fmt.Errorf("%s cannot run in the sandbox: it needs the container engine's socket, and that socket would undo the sandbox, "+
			"since it can start any container with any folder of this host.\n"+
			"Add --isolate=off to rely on the container instead; the tool rules and the log still apply", program)
	}
	return nil, nil
}

func programName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// Name is the server's default name, such as "npm:@scope+server". It has no
// slash, which in a policy ends the server's name, and no version, so that an
// upgrade meets the lock of the version before.
func (r *Request) Name() string { return strings.ReplaceAll(r.identity(), "/", "+") }

// identity includes the script or the URL of a package that only runs or relays to one.
func (r *Request) identity() string {
	name, provides := r.source.prefix()+r.command, r.command
	if len(r.specs) > 0 {
		identity := r.source.identity(r.specs[0])
		name, provides = r.source.prefix()+identity, filepath.Base(identity)
	}
	if r.command != "" && normalize(r.command) != normalize(provides) {
		name += "+" + r.command
	}
	for i, arg := range r.Args {
		if i > 0 && slices.Contains([]string{"-m", "-c"}, r.Args[i-1]) && (r.command == "sh" || strings.HasPrefix(r.command, "python")) {
			return name + "+" + digest(arg)
		}
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if address, err := url.Parse(arg); err == nil && strings.HasPrefix(address.Scheme, "http") && address.Host != "" {
			return name + "+" + address.Host + "-" + digest(address.Path) // A path can hold a token.
		}
		if path, err := userpath.Expand(arg, r.Dir); err == nil && isScript(arg) {
			return name + "+" + filepath.Base(path) + "-" + digest(path)
		}
	}
	return name
}

func isScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".py"}, filepath.Ext(path))
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))[:16]
}

// localPath returns the absolute path that a spec names, if it names one.
func localPath(spec, dir string) (string, bool) {
	path, marked := strings.CutPrefix(spec, "file:")
	if marked {
		path = strings.TrimPrefix(path, "//")
	}
	archive := !strings.Contains(path, ":") && slices.Contains([]string{".tgz", ".gz", ".whl", ".zip"}, filepath.Ext(path))
	if !marked && !archive && !filepath.IsAbs(path) && !strings.HasPrefix(path, ".") && !strings.HasPrefix(path, "~/") {
		return "", false
	}
	path, err := userpath.Expand(path, dir)
	return path, err == nil
}

// bareURL returns an address without what can be secret or can change between
// versions: credentials, query, revision.
func bareURL(address string) (string, bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return "", false
	}
	path, _, _ := strings.Cut(parsed.Path, ".git@")
	if strings.HasPrefix(parsed.Scheme, "git") {
		path, _, _ = strings.Cut(path, "@")
	}
	bare := parsed.Host + strings.TrimSuffix(path, ".git")
	if fragment, _ := url.ParseQuery(parsed.Fragment); fragment.Has("subdirectory") {
		bare += "/" + fragment.Get("subdirectory")
	}
	return bare, true
}
