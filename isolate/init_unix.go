//go:build unix

package isolate

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"postern/internal/resident"
	"postern/isolate/spawn"
)

// The init runs here, before main and on the main thread. The parent-death
// signal follows the thread that forked, and this one lasts as long as the process.
func init() {
	if len(os.Args) == 1 && os.Args[0] == spawn.Name {
		syscall.CloseOnExec(spawn.Channel)
		s := &supervisor{channel: channel{socket: os.NewFile(spawn.Channel, "caller")}}
		s.run()
		syscall.Exit(0)
	}
}

// supervisor is the state of the init.
type supervisor struct {
	channel
	*plan
	command   int      // its process id
	listeners []int    // to hand to the caller
	made      []string // the index of each in the plan
	attend    []func() // to run beside the command, once it has started
	finish    []func() // to run when all processes have ended
}

func (s *supervisor) run() {
	m, err := s.receive()
	if err != nil {
		return
	}
	s.plan = decodePlan(m.args)
	for fd, file := range m.files {
		err = errors.Join(err, unix.Dup2(int(file.Fd()), fd), file.Close())
	}
	if err == nil {
		err = s.start()
	}
	if err != nil {
		s.cleanUp()
		verb := msgFailed
		if _, ok := errors.AsType[unsupportedError](err); ok {
			verb = msgUnsupported
		}
		_ = s.send(verb, []string{err.Error()})
		return
	}
	// A send fails only when the caller is gone, and obey sees to that.
	_ = s.send(msgStarted, append([]string{strconv.Itoa(s.command)}, s.made...), s.listeners...)
	// The command alone holds its input and output, so that closing them tells.
	for _, fd := range append(s.listeners, 0, 1) {
		syscall.Close(fd)
	}
	if s.tier != Full { // there the kernel cleans up after a dead init
		go s.stopOnSignal()
	}
	for _, task := range append(s.attend, s.obey) {
		go task()
	}
	resident.TrimSoon()
	status := s.reapUntilExit()
	s.endDescendants()
	s.cleanUp()
	_ = s.send(msgExited, []string{strconv.Itoa(int(status))})
}

func (s *supervisor) cleanUp() {
	for _, task := range s.finish {
		task()
	}
}

// startUnconfined starts the command with no sandbox.
func (s *supervisor) startUnconfined(attr *syscall.SysProcAttr) (err error) {
	attr.Setpgid, attr.Pgid = true, s.group
	s.command, err = syscall.ForkExec(s.path, s.args, &syscall.ProcAttr{Dir: s.dir, Env: s.env, Files: []uintptr{0, 1, 2}, Sys: attr})
	if err != nil {
		return fmt.Errorf("cannot run %s in %s: %w", s.path, s.dir, err)
	}
	return nil
}

// obey serves the caller, and kills the command when the caller is gone.
func (s *supervisor) obey() {
	for {
		m, err := s.receive()
		switch {
		case err != nil:
			_ = syscall.Kill(s.command, syscall.SIGKILL)
			return
		case m.verb == msgSignal:
			s.signal(syscall.Signal(atoi(m.args[0])))
		case m.verb == msgSocket:
			fd, err := syscall.Socket(atoi(m.args[0]), atoi(m.args[1]), 0)
			if err != nil {
				_ = s.send(msgSocket, []string{err.Error()})
				continue
			}
			_ = s.send(msgSocket, nil, fd)
			syscall.Close(fd)
		}
	}
}

// signal sends a terminal's signals to the command's whole process group, as
// the terminal would have, and others to the command alone.
func (s *supervisor) signal(number syscall.Signal) {
	fromTerminal := number == syscall.SIGINT || number == syscall.SIGQUIT || number == syscall.SIGWINCH
	if !fromTerminal || syscall.Kill(-s.command, number) != nil {
		_ = syscall.Kill(s.command, number)
	}
}

// stopOnSignal keeps a signal from ending the init before its work is done.
func (s *supervisor) stopOnSignal() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	for number := range stop {
		s.signal(number.(syscall.Signal))
	}
}

// reapUntilExit collects orphans until the command itself has exited.
func (s *supervisor) reapUntilExit() (status syscall.WaitStatus) {
	for {
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == s.command || errors.Is(err, syscall.ECHILD) {
			return status
		}
	}
}
