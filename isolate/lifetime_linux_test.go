package isolate_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/testkit"
	"postern/isolate"
)

// daemons leaves processes that ignore signals and have left the session. All
// hold the output open, so its end shows that none is left.
const daemons = `trap '' TERM HUP; (setsid sh -c 'sleep 60 & sleep 60' &); sleep 60 & echo up; read line`

var everyTier = []host{full, landlock, off}

func TestNoProcessOutlivesTheCommand(t *testing.T) {
	on(t, everyTier, func(w *world) { w.prints("up", "sh", "-c", daemons) })
}

func TestNoProcessOutlivesKill(t *testing.T) {
	on(t, everyTier, func(w *world) {
		s := w.start("sh", "-c", daemons)
		_, err := s.out.ReadString('\n')
		w.check(errors.Join(err, s.Kill()))
		_, err = io.ReadAll(s.out)
		w.check(err)
		if exit, ok := errors.AsType[*isolate.ExitError](s.Wait()); !ok || exit.Code != 137 || exit.Signal != syscall.SIGKILL {
			w.Errorf("Wait: %v", s.Wait())
		}
		if err := s.Kill(); !errors.Is(err, os.ErrProcessDone) {
			w.Errorf("a second Kill: %v", err)
		}
	})
}

// The caller's whole process group gets SIGKILL, as from an impatient client.
func TestNoProcessOutlivesTheCaller(t *testing.T) {
	on(t, everyTier, func(w *world) {
		out, stdout, err := os.Pipe()
		w.check(err)
		defer out.Close()
		cmd := w.caller("sh", "-c", daemons+"; sleep 60")
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stdout, &syscall.SysProcAttr{Setpgid: true}
		w.check(errors.Join(cmd.Start(), stdout.Close(), out.SetReadDeadline(time.Now().Add(patience))))
		line, err := bufio.NewReader(out).ReadString('\n')
		w.check(errors.Join(err, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)))
		_ = cmd.Wait()
		if _, err := io.ReadAll(out); err != nil || line != "up\n" {
			w.Errorf("read %q, then: %v", line, err)
		}
	})
}

func TestCommandOutlivesTheStartingThread(t *testing.T) {
	on(t, everyTier, func(w *world) {
		started := make(chan session)
		go func() {
			defer close(started)
			runtime.LockOSThread() // the thread ends with the goroutine
			started <- w.start("sh")
		}()
		if s, ok := <-started; !ok || s.ask("sleep 0.1; echo alive") != "alive" {
			w.Error("it died")
		}
	})
}

func TestStatusAndSignals(t *testing.T) {
	on(t, everyTier, func(w *world) {
		s := w.start("sh", "-c", `trap 'exit 7' TERM; echo up; sleep 60 & wait`)
		_, err := s.out.ReadString('\n')
		w.check(errors.Join(err, s.Signal(syscall.SIGTERM)))
		if exit, ok := errors.AsType[*isolate.ExitError](s.Wait()); !ok || exit.Code != 7 {
			w.Errorf("Wait: %v", s.Wait())
		}
		w.check(w.start("true").Wait())
	})
}

func TestClosedOutputIsSeen(t *testing.T) {
	on(t, everyTier, func(w *world) {
		out, stdout, err := os.Pipe()
		w.check(err)
		defer out.Close()
		w.spec.Stdout = stdout
		p, err := isolate.Start(w.resolve("sh", "-c", "exec >&-; sleep 60"))
		w.check(errors.Join(err, stdout.Close(), out.SetReadDeadline(time.Now().Add(patience))))
		_, err = io.ReadAll(out)
		w.check(errors.Join(err, p.Kill()))
		_ = p.Wait()
	})
}

func TestFailedExecIsAnError(t *testing.T) {
	on(t, everyTier, func(w *world) {
		if _, err := isolate.Start(w.resolve("./notes.txt")); err == nil || !strings.Contains(err.Error(), "exec format error") {
			w.Errorf("Start: %v", err)
		}
	})
}

func TestWeakerIsNeverSilent(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		p := w.start("true")
		said := strings.Join(p.Missing, "; ")
		for phrase, want := range map[string]bool{
			"command lines are visible": w.showsProcesses(), "signalled": w.allowsSignals(), "Landlock": isolate.LandlockABI(w.assume) < 2 && w.tier == isolate.Full,
		} {
			if strings.Contains(said, phrase) != want {
				w.Errorf("Missing is %q; %q should be there: %t", said, phrase, want)
			}
		}
		if (p.Fallback != "") != (w.tier == isolate.Landlock) {
			w.Errorf("Fallback is %q", p.Fallback)
		}
	})
	on(t, []host{landlock, fullBare}, func(w *world) {
		w.spec.Mode = isolate.Required
		w.refuses("--isolate=required")
	})
	on(t, []host{{name: "nothing", assume: isolate.Assume{NoNamespaces: true, LandlockABI: -1}}}, func(w *world) {
		w.refuses("--isolate=off")
	})
}

// Bubblewrap stands in for such hosts: one refuses the namespaces, and one,
// like Docker with its covered /proc, refuses a later step.
func TestHostsThatForbidNamespaces(t *testing.T) {
	bwrap := testkit.Need(t, "bwrap")
	for step, options := range map[string][]string{
		"limit is reached": {"--disable-userns"},
		"mounting /proc":   {"--ro-bind", "/dev/null", "/proc/version", "--uid", "1000"},
	} {
		on(t, []host{full}, func(w *world) {
			cmd := w.caller(probe("read", w.path("home/notes.txt"))...)
			cmd.Path, cmd.Args = bwrap, slices.Concat([]string{bwrap, "--unshare-user", "--dev-bind", "/", "/"}, options, cmd.Args)
			out, err := cmd.CombinedOutput()
			if text := string(out); err != nil || !strings.Contains(text, "permission denied\nlandlock ") || !strings.Contains(text, step) {
				w.Errorf("%v: %s", err, out)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	on(t, []host{full, landlock}, func(w *world) {
		w.can("files", "200")
		w.spec.Limits.Memory = 16 << 30
		w.can("map", "8000000000")
		w.spec.Limits = isolate.Limits{OpenFiles: 100, Memory: 4 << 30}
		w.cannot("files", "200")
		w.cannot("map", "8000000000")
	})
	on(t, []host{full}, func(w *world) {
		w.spec.Limits = isolate.Limits{Tmp: 1 << 20, Processes: 20}
		for _, file := range []string{"/tmp/big", "/dev/shm/big"} {
			w.prints("1048576", "sh", "-c", "head -c 2000000 /dev/zero >"+file+" 2>/dev/null; wc -c <"+file)
		}
		if len(w.start("true").Missing) > 0 {
			testkit.Missing(w, "this kernel has no process limit for root")
		}
		w.prints("", "sh", "-c", "for i in $(seq 10); do sleep 60 & done")
		if out := w.run("sh", "-c", "for i in $(seq 400); do sleep 60 & done"); !strings.Contains(out, "fork") {
			w.Errorf("400 processes started: %q", out)
		}
	})
}

func TestMemoryLimitCoversTheWholeSandbox(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.spec.Limits.Memory = 32 << 20
		const hog = `sh -c 'x=$(head -c 8000000 /dev/zero | tr "\0" x); sleep 60; echo $x'`
		w.start("sh", "-c", strings.Repeat(hog+" & ", 6)+"wait")
		w.eventually("a process is ended", func() bool { return w.noticed(isolate.NoticeMemory) != nil })
	})
}
