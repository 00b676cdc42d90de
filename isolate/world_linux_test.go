package isolate_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"postern/internal/testkit"
	"postern/isolate"
)

// host is one kind of machine, made from this one by doing without features.
type host struct {
	name   string
	tier   isolate.Tier
	assume isolate.Assume
}

var (
	full        = host{"full", isolate.Full, isolate.Assume{}}
	fullOld     = host{"full-abi4", isolate.Full, isolate.Assume{LandlockABI: 4}}
	fullBare    = host{"full-no-landlock", isolate.Full, isolate.Assume{LandlockABI: -1}}
	landlock    = host{"landlock", isolate.Landlock, isolate.Assume{NoNamespaces: true}}
	landlockOld = host{"landlock-abi1", isolate.Landlock, isolate.Assume{NoNamespaces: true, LandlockABI: 1}}
	off         = host{"off", isolate.None, isolate.Assume{}}

	fullHosts = []host{full, fullOld, fullBare}
	sandboxes = []host{full, fullOld, fullBare, landlock, landlockOld}
)

func (h host) showsProcesses() bool { return h.tier == isolate.Landlock }

func (h host) allowsSignals() bool {
	return h.tier == isolate.Landlock && isolate.LandlockABI(h.assume) < 6
}

// world is a user's machine in a temporary folder: a home with Postern's state
// in it, and a working folder.
type world struct {
	*testing.T
	host
	root    string
	spec    isolate.Spec
	env     []string
	notices chan isolate.Notice
}

func on(t *testing.T, hosts []host, test func(w *world)) {
	for _, h := range hosts {
		t.Run(h.name, func(t *testing.T) { test(newWorld(t, h)) })
	}
}

func newWorld(t *testing.T, h host) *world {
	if h.tier == isolate.Landlock && isolate.LandlockABI(h.assume) == 0 {
		testkit.Missing(t, "this kernel has no Landlock")
	}
	w := &world{T: t, host: h, root: testkit.TempDir(t), notices: make(chan isolate.Notice, 1000)}
	w.create("home/.postern/key", "home/.postern/receipts/log.jsonl", "home/notes.txt", "work/notes.txt")
	w.env = []string{"HOME=" + w.path("home"), "PATH=/usr/local/bin:/usr/bin:/bin"}
	w.spec = isolate.Spec{
		Dir: w.path("work"), Home: w.path("home/.postern/homes/server"), Hide: w.paths("home/.postern"), Assume: h.assume,
		Notice: func(n isolate.Notice) { w.notices <- n },
	}
	if h.tier == isolate.None {
		w.spec.Mode = isolate.Off
	}
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

func (w *world) paths(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, w.path(name))
	}
	return paths
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// create makes decoys.
func (w *world) create(names ...string) {
	for _, name := range names {
		w.write(name, marker)
	}
}

func (w *world) write(name, content string) {
	w.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.check(os.WriteFile(w.path(name), []byte(content), 0o755))
}

func (w *world) link(name, target string) {
	w.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	w.check(os.Symlink(target, w.path(name)))
}

func (w *world) resolve(argv ...string) isolate.Spec {
	w.Helper()
	spec := w.spec
	var err error
	spec.Program, err = isolate.Resolve(argv, spec.Dir, w.env)
	w.check(err)
	spec.Env = isolate.Environ(w.env, nil)
	return spec
}

// session is a running command.
type session struct {
	*isolate.Process
	in  *os.File
	out *bufio.Reader
}

func (w *world) start(argv ...string) session {
	w.Helper()
	return w.startSpec(w.resolve(argv...))
}

func (w *world) startSpec(spec isolate.Spec) session {
	w.Helper()
	stdin, in, err := os.Pipe()
	w.check(err)
	out, stdout, err := os.Pipe()
	w.check(err)
	w.check(out.SetReadDeadline(time.Now().Add(patience)))
	spec.Stdin, spec.Stdout, spec.Stderr = stdin, stdout, stdout
	p, err := isolate.Start(spec)
	stdin.Close()
	stdout.Close()
	w.check(err)
	w.Cleanup(func() {
		_, _ = p.Kill(), p.Wait()
		in.Close()
		out.Close()
	})
	if p.Tier != w.tier {
		testkit.Missing(w, "the tier is "+p.Tier+": "+p.Fallback)
	}
	return session{p, in, bufio.NewReader(out)}
}

const patience = 30 * time.Second

// run returns all that a command prints.
func (w *world) run(argv ...string) string {
	w.Helper()
	s := w.start(argv...)
	s.in.Close()
	out, err := io.ReadAll(s.out)
	w.check(err)
	_ = s.Wait()
	return strings.TrimSpace(string(out))
}

func (w *world) prints(want string, argv ...string) {
	w.Helper()
	if got := w.run(argv...); got != want {
		w.Errorf("%q printed %q, want %q", argv, got, want)
	}
}

// ask has a running shell carry out a line, and returns the line that it prints.
func (s session) ask(line string) string {
	fmt.Fprintln(s.in, line)
	answer, _ := s.out.ReadString('\n')
	return strings.TrimSpace(answer)
}

func self() string {
	path, _ := os.Executable()
	return path
}

func probe(args ...string) []string { return append([]string{self(), "probe"}, args...) }

func (w *world) can(args ...string) {
	w.Helper()
	w.prints("ok", probe(args...)...)
}

func (w *world) cannot(args ...string) {
	w.Helper()
	if got := w.run(probe(args...)...); !isRefusal(got) {
		w.Errorf("%q printed %q, want a refusal", args, got)
	}
}

// isRefusal tells an error from success, and from a probe that was killed or broke.
func isRefusal(output string) bool {
	return output != "ok" && output != "" && !strings.Contains(output, "\n")
}

// refuses checks that Start fails, and with which words.
func (w *world) refuses(words ...string) {
	w.Helper()
	p, err := isolate.Start(w.resolve(probe("nothing")...))
	if err == nil {
		w.Fatalf("it started, in the tier %s (%v)", p.Tier, p.Wait())
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			w.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("still waiting until %s", what)
		}
	}
}

// noticed returns the paths of the notices of one kind so far, relative to the world.
func (w *world) noticed(kind string) (names []string) {
	for len(w.notices) > 0 {
		if n := <-w.notices; n.Kind == kind {
			names = append(names, strings.TrimPrefix(n.Path, w.root+"/"))
		}
	}
	return names
}

// order is a Spec that can go on a command line.
type order struct {
	Program     isolate.Program
	Dir, Home   string
	Mode        isolate.Mode
	Assume      isolate.Assume
	Environment []string
}

// caller returns a separate process that starts argv in a sandbox, on its own standard files.
func (w *world) caller(argv ...string) *exec.Cmd {
	w.Helper()
	s := w.resolve(argv...)
	text, err := json.Marshal(order{s.Program, s.Dir, s.Home, s.Mode, s.Assume, s.Env})
	w.check(err)
	cmd := exec.Command(self(), "caller", string(text))
	cmd.Env = w.env
	return cmd
}

func playCaller(text string) {
	var o order
	err := json.Unmarshal([]byte(text), &o)
	p, startErr := isolate.Start(isolate.Spec{
		Program: o.Program, Dir: o.Dir, Home: o.Home, Mode: o.Mode, Assume: o.Assume, Env: o.Environment,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
	if err = cmp.Or(err, startErr); err != nil {
		fmt.Printf("did not start:\n%v\n", err)
		return
	}
	_ = p.Wait()
	fmt.Fprintln(os.Stderr, p.Tier, p.Fallback)
}
