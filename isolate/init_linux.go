package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"postern/internal/environ"
	"postern/isolate/spawn"
)

// start prepares the sandbox and starts the command in it.
func (s *supervisor) start() error {
	// Orphans come to the init, so that it can find them all at the end.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	if s.tier == None {
		return s.startUnconfined(&syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL})
	}
	// Whatever the caller itself inherited ends here.
	if err := unix.CloseRange(spawn.Channel, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return unsupported("close_range", err)
	}
	// When memory runs out, the kernel should pick the sandbox before the desktop.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	prepare := s.prepareNamespaces
	if s.tier == Landlock {
		prepare = s.prepareTemp
	}
	if err := prepare(); err != nil {
		return err
	}
	// The command has the same user id. This closes the init's memory and descriptors to it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	err := s.startConfined(needsMediator(s.plan))
	if errors.Is(err, unix.EBUSY) {
		// A process can be under one mediator only, and a container manager may be it.
		err = s.startConfined(false)
	}
	return err
}

func (s *supervisor) prepareNamespaces() error {
	// Under Ubuntu's AppArmor rule the namespaces exist, and the first use of one fails.
	if err := unix.Sethostname([]byte(hostname)); err != nil {
		return unsupported("sethostname", err)
	}
	if err := raiseLoopback(); err != nil {
		return unsupported("loopback", err)
	}
	if err := limitRootProcesses(s.limits.Processes); err != nil {
		s.notify(Notice{NoticeUnguarded, "", "the process limit does not bind root here: " + err.Error()})
	}
	view, err := enterView(s.mounts, s.limits)
	if err != nil {
		return err
	}
	s.attend = append(s.attend, s.watchMemory)
	return errors.Join(s.prepareNetwork(), s.guardGrants(view))
}

func (s *supervisor) guardGrants(v *view) error {
	g, err := newGuard(s.plan, v, s.notify)
	if g == nil {
		return err
	}
	s.attend, s.finish = append(s.attend, g.watch), append(s.finish, g.finish)
	if g.store != nil {
		// On its way up to a repository's top, git would stop at a replica.
		s.env = environ.Set(s.env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	}
	return err
}

// prepareTemp gives the landlock tier a folder for TMPDIR that lasts as long as the sandbox.
func (s *supervisor) prepareTemp() error {
	temp, err := os.MkdirTemp("", "postern-tmp-")
	if err != nil {
		return fmt.Errorf("cannot create the sandbox's temporary folder: %w", err)
	}
	s.mounts = append(s.mounts, mount{kind: mountTemp, path: realPath(temp)})
	slices.SortFunc(s.mounts, byPath)
	s.env = environ.Set(s.env, "TMPDIR="+temp)
	s.finish = append(s.finish, func() {
		_ = filepath.WalkDir(temp, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700) // a read-only folder cannot be emptied
			}
			return nil
		})
		os.RemoveAll(temp)
	})
	return s.guardGrants(nil)
}

// endDescendants returns when the init has no descendant left.
func (s *supervisor) endDescendants() {
	for {
		if _, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			return
		}
		if s.tier == Full && os.Getpid() == 1 {
			_ = unix.Kill(-1, unix.SIGKILL) // all others in this PID namespace, at once
			_, _ = unix.Wait4(-1, nil, unix.WALL, nil)
			continue
		}
		// A child's id cannot be reused before it is reaped, so only children
		// are killed. Theirs become the init's for the next round.
		var killed []int
		for _, pid := range processIDs() {
			if procValues(procFile(pid, "status"), "PPid:") != int64(os.Getpid()) {
				continue
			}
			_ = unix.Kill(-pid, unix.SIGKILL) // the group that it leads, if any
			if unix.Kill(pid, unix.SIGKILL) == nil {
				killed = append(killed, pid)
			}
		}
		if len(killed) == 0 {
			return // what is left became another user's, as through sudo with no sandbox
		}
		for _, pid := range killed {
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil)
		}
	}
}

func (s *supervisor) notify(n Notice) { _ = s.send(msgNotice, []string{n.Kind, n.Path, n.Detail}) }
