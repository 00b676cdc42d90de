package packages

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"postern/internal/atomicfile"
	"postern/internal/environ"
	"postern/isolate"
	"postern/isolate/egress"
)

// Config says where a package is kept and how it may be fetched.
type Config struct {
	Home    string   // the server's private home
	Store   string   // a folder for this server that it cannot reach, on the file system of Home
	Env     []string // the user's whole environment; a fetch gets only the package manager's settings from it
	Refresh bool
	Hosts   []egress.Grant // what the fetch may reach beside the registry

	// Sandbox holds the mode, limits and hidden paths of the fetch. The fetch has none of
	// its grants; Write tells it where the server may have left something.
	Sandbox isolate.Spec

	Note    func(string)       // tells the user
	Started func(isolate.Tier) // a fetch began; outside the full tier its network is open
	Record  func(egress.Event)
}

// Ready is a package that can start with no network.
type Ready struct {
	Program isolate.Program
	Package string // with its version
}

// Prepare fetches the package unless the server has it. The version stays as
// it was first resolved, until the command line changes or Refresh is set.
func (r *Request) Prepare(ctx context.Context, config Config) (Ready, error) {
	config.Env = environ.Set(config.Env, r.env...)
	if r.tools != "" {
		config.Env = environ.Set(config.Env, "PATH="+r.tools+string(filepath.ListSeparator)+environ.Get(config.Env, "PATH"))
	}
	m, err := readManifest(config.manifestPath())
	if err == nil && (config.Refresh || !r.usable(m, config)) {
		m, err = r.install(ctx, config)
	}
	if err != nil {
		return Ready{}, err
	}
	// The command is looked up inside the sandbox. To follow its links and its
	// "#!" line out here would let the server choose what the sandbox shows.
	program, err := isolate.Resolve([]string{m.Runtime}, r.Dir, config.Env)
	if err != nil {
		return Ready{}, err
	}
	program.Path, program.Args = "/usr/bin/env", slices.Concat([]string{"env", "--", m.Command}, r.Args)
	program.Bin = append([]string{filepath.Join(config.Home, current, r.source.bin())}, program.Bin...)
	program.Env = environ.Set(program.Env, r.env...)
	program.Name = r.Name()
	return Ready{program, m.Package}, nil
}

func (c Config) manifestPath() string { return filepath.Join(c.Store, "manifest.json") }

func (r *Request) digest() string {
	return digest(slices.Concat([]string{r.source.prefix(), r.command, r.python}, r.specs, r.options)...)
}

func (r *Request) usable(m manifest, config Config) bool {
	if m.Request != r.digest() || m.Command == "" || !isFolder(filepath.Join(config.Home, current)) {
		return false
	}
	_, err := os.Stat(m.Runtime)
	return err == nil || !filepath.IsAbs(m.Runtime)
}

// install fetches into a fresh folder and swaps the result in. If it fails,
// the copy that the server had is as it was.
func (r *Request) install(ctx context.Context, config Config) (manifest, error) {
	if err := os.MkdirAll(config.Store, 0o700); err != nil {
		return manifest{}, err
	}
	lock := flock.New(filepath.Join(config.Store, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return manifest{}, err
	}
	defer lock.Close()
	m, err := readManifest(config.manifestPath())
	if err != nil || !config.Refresh && r.usable(m, config) {
		return m, err // Another start has fetched it meanwhile.
	}
	wanted := *r
	if !config.Refresh && m.Request == r.digest() {
		// Dependencies and repositories have no pin, so a server must not get to cause a fetch.
		if copied := filepath.Join(config.Home, current); m.Command != "" && isFolder(config.Home) && !isFolder(copied) {
			return manifest{}, fmt.Errorf("the server's copy of %s is gone from %s, and it may have removed that itself; "+
				"start once with --refresh to fetch the package anew", m.Package, copied)
		}
		if m.Pin != "" {
			wanted.specs = append([]string{m.Pin}, r.specs[1:]...)
		}
	}

	f := fetch{Config: config, dir: filepath.Join(config.Store, "fetch"), from: r.Dir, again: m.Request != ""}
	defer func() { _ = f.clean() }() // The next fetch reports what stays.
	config.Note(fmt.Sprintf("fetching %s in a sandbox of its own; later starts need no network", r.identity()))
	runtime, err := f.run(ctx, &wanted)
	if err != nil {
		return manifest{}, fmt.Errorf("cannot fetch %s: %w", r.identity(), err)
	}
	old, m := m, manifest{Request: r.digest(), Runtime: runtime}
	var files []byte
	if m.resolved, files, err = wanted.examine(filepath.Join(f.home(), current)); err != nil {
		return manifest{}, fmt.Errorf("cannot use %s: %w", r.identity(), err)
	}

	inventoryPath := filepath.Join(config.Store, "inventory")
	shipped, err := readInventory(inventoryPath)
	if err != nil {
		return manifest{}, err
	}
	if err := old.suspend(config.manifestPath()); err != nil {
		return manifest{}, err
	}
	left, err := adopt(config.Home, f.home(), shipped)
	if err != nil {
		return manifest{}, err
	}
	if len(left) > 0 {
		config.Note(fmt.Sprintf("%d of the server's files are code, or have no place in the new version, and stay in %s until the next fetch: %.200q",
			len(left), filepath.Join(config.Home, previous), left[:min(len(left), 5)]))
	}
	if err := atomicfile.Replace(inventoryPath, files, 0o600); err != nil {
		return manifest{}, err
	}
	config.Note(fmt.Sprintf("fetched %s; it stays at that version until --refresh", m.Package))
	return m, m.write(config.manifestPath())
}

// examine returns what a finished installation holds, and its inventory.
func (r *Request) examine(dir string) (resolved, []byte, error) {
	if !isFolder(dir) {
		return resolved{}, nil, errors.New("the installation is not a folder")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return resolved{}, nil, err
	}
	defer root.Close()
	found, err := r.source.inspect(r, root.FS())
	if err != nil {
		return resolved{}, nil, err
	}
	files, err := takeInventory(root.FS())
	return found, files, err
}
