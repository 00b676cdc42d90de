package packages

import (
	"fmt"
	"io/fs"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/environ"
	"postern/isolate/egress"
)

// source is a package manager with its registry.
type source interface {
	// prefix keeps the names of different registries apart.
	prefix() string
	// identity is what stays of a spec from one version to the next.
	identity(spec string) string
	// plan says how to install r into target, by the user's settings in f.Env.
	// cache is an empty folder.
	plan(r *Request, f *fetch, target, cache string) (*plan, error)
	// inspect reads an installation, which its own scripts may have written.
	inspect(r *Request, installed fs.FS) (resolved, error)
	// bin is the folder of an installation that holds its commands.
	bin() string
}

// plan is a fetch.
type plan struct {
	runtime string         // the host's program that the package runs with
	hosts   []egress.Grant // all that it may reach
	show    []string       // local files that it needs to read
	proxy   []string       // proxy variables that replace the user's
	steps   []step
	advice  string // added to the error if a step fails
}

// step is one command of a fetch, in a sandbox of its own.
type step struct {
	argv, env []string
	files     map[string][]byte // variable → content of the file that it names for this step alone
}

// resolved is what a fetch found.
type resolved struct {
	Package string `json:"package"`      // such as "name@1.2.3"
	Pin     string `json:"pin,omitzero"` // the spec that fetches this version again
	Command string `json:"command"`      // a file in the source's bin folder, or else on PATH
}

// checkVersion refuses a version that an installer could read as a range, a URL
// or a path. A package writes its own, and the next fetch may ask for it.
func checkVersion(version string) error {
	const digits, others = "0123456789", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.+-_!"
	release, _, _ := strings.Cut(strings.ReplaceAll(version, "+", "-"), "-")
	if len(version) > 128 || strings.IndexAny(strings.TrimPrefix(version, "v"), digits) != 0 || strings.Trim(version, digits+others) != "" || strings.ContainsAny(release, "xX") {
		return fmt.Errorf("%.40q is not a version", version)
	}
	return nil
}

// reach lets the fetch use an address from the user's settings or the command
// line, with the host that a well-known registry or forge keeps its files on.
func (p *plan) reach(address string) {
	if path := strings.TrimPrefix(strings.TrimPrefix(address, "git+"), "file://"); filepath.IsAbs(path) {
		p.show = append(p.show, path)
		return
	}
	if parsed, err := url.Parse(address); err == nil && strings.HasSuffix(parsed.Scheme, "ssh") {
		address = "https://" + parsed.Hostname() // The fetch has no SSH key, and npm falls back to this.
	}
	grant, ok := egress.GrantForURL(address)
	if !ok {
		return
	}
	grant.Internal = true
	p.hosts = append(p.hosts, grant)
	for _, name := range fileHosts(grant.Name) {
		p.hosts = append(p.hosts, egress.Grant{Name: name, Port: egress.DefaultPort, Internal: true})
	}
}

func fileHosts(host string) []string {
	switch host {
	case "pypi.org", "pypi.python.org":
		return []string{"pypi.org", "files.pythonhosted.org"}
	case "test.pypi.org":
		return []string{"test-files.pythonhosted.org"}
	case "registry.npmmirror.com":
		return []string{"cdn.npmmirror.com"}
	case "npm.pkg.github.com":
		return []string{"pkg-npm.githubusercontent.com"}
	case "github.com":
		return []string{"codeload.github.com"}
	}
	return nil
}

// lookPath finds a program on the PATH of env, in absolute folders only.
func lookPath(program string, env []string) (string, error) {
	for _, dir := range slices.DeleteFunc(filepath.SplitList(environ.Get(env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) }) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH; install it, or write the launcher's full path", program)
}

// readInstalled reads a small file of an installation, which could be a pipe or huge.
func readInstalled(installed fs.FS, name string) ([]byte, error) {
	const limit = 8 << 20
	info, err := fs.Stat(installed, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", name, limit>>20)
	}
	return fs.ReadFile(installed, name)
}
