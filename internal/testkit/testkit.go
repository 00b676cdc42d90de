// Package testkit holds what the tests of several packages need: built
// programs, pinned npm packages, and an unprivileged user.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"postern/internal/state"
)

// Missing skips a test for want of something on this machine. With
// POSTERN_TEST_STRICT set, as in CI, it fails the test instead.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("POSTERN_TEST_STRICT") != "" {
		t.Fatalf("cannot skip with POSTERN_TEST_STRICT set: %s", why)
	}
	t.Skip(why)
}

// Need returns the path of a program, or calls [Missing].
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program+" is not installed")
	}
	return path
}

// TempDir is t.TempDir for folders that another user must reach. It lies
// directly in the system's temporary folder, and anyone may write to it.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "postern-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o777))
	dir, err = filepath.EvalSymlinks(dir)
	check(t, err)
	return dir
}

var built sync.Map // import path → func() ([]byte, error)

// Binary builds a main package of this module, such as "cmd/postern", once per
// test process. All programs land in one folder that anyone may read.
func Binary(t testing.TB, pkg string) string {
	t.Helper()
	root := Root(t)
	dir := cacheDir(t, "bin", root)
	build, _ := built.LoadOrStore(pkg, sync.OnceValues(func() ([]byte, error) {
		cmd := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "./"+pkg)
		cmd.Dir = root
		// One needs cgo, and the other's SDKs would take minutes to compile a second time.
		if pkg != "cmd/postern-symbols" && pkg != "cmd/postern-crosscheck" {
			cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		}
		return runAlone(dir, cmd)
	}))
	if out, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return filepath.Join(dir, filepath.Base(pkg))
}

// NPM installs packages, each given as NAME@VERSION, and returns the
// node_modules folder that holds them. Later runs reuse it.
func NPM(t testing.TB, packages ...string) string {
	t.Helper()
	Need(t, "node")
	npm := Need(t, "npm")
	dir := cacheDir(t, "npm", strings.Join(packages, " "))
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err != nil {
		install := exec.Command(npm, append([]string{"install", "--prefix", dir, "--no-audit", "--no-fund", "--save-exact"}, packages...)...)
		if out, err := runAlone(dir, install); err != nil {
			Missing(t, "npm cannot install "+strings.Join(packages, " ")+": "+string(out))
		}
		check(t, os.WriteFile(done, nil, 0o644))
	}
	return filepath.Join(dir, "node_modules")
}

// Root returns the module's folder.
func Root(t testing.TB) string {
	t.Helper()
	dir := startDir
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			t.Fatal("the test did not start inside the module")
		}
		dir = filepath.Dir(dir)
	}
}

// Both are read before any test can change them.
var (
	startDir, _ = os.Getwd()
	cacheRoot   = filepath.Join(os.TempDir(), "postern-test-cache-"+strconv.Itoa(os.Getuid()))
)

func cacheDir(t testing.TB, kind, key string) string {
	dir := filepath.Join(cacheRoot, kind, state.FileName(key))
	check(t, os.MkdirAll(dir, 0o755))
	return dir
}

// runAlone runs cmd while no other test process works in dir.
func runAlone(dir string, cmd *exec.Cmd) ([]byte, error) {
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	return cmd.CombinedOutput()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
