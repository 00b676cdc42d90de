//go:build unix

package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"postern/isolate/spawn"

	"golang.org/x/term"
)

// control is the caller's hold on an init.
type control struct {
	channel
	initPID int

	asking  sync.Mutex
	answers chan message
}

// unsupportedError means that the host does not allow a tier. Nothing has run.
type unsupportedError struct{ error }

func startUnconfined(spec *Spec) (*Process, error) {
	p, err := adopt(spawn.Start(&syscall.SysProcAttr{Setpgid: true}))
	if err != nil {
		return nil, err
	}
	plan := &plan{tier: None, path: spec.Program.Path, args: spec.Program.Args, dir: spec.Dir, env: spec.Env}
	if term.IsTerminal(int(spec.Stdin.Fd())) {
		plan.group = syscall.Getpgrp() // only the foreground group may read it
	}
	return p.run(spec, plan)
}

// adopt takes hold of an init, which boots while the caller makes its plan.
func adopt(started spawn.Init, err error) (*Process, error) {
	if err != nil {
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	p := &Process{done: make(chan struct{})}
	p.socket, p.initPID, p.answers = os.NewFile(uintptr(started.Socket), "init"), started.PID, make(chan message, 1)
	return p, nil
}

// run has the init carry out a plan.
func (p *Process) run(spec *Spec, plan *plan) (*Process, error) {
	if err := p.send(msgPlan, plan.encode(), int(spec.Stdin.Fd()), int(spec.Stdout.Fd()), int(spec.Stderr.Fd())); err != nil {
		p.dismiss()
		return nil, fmt.Errorf("cannot start the sandbox: %w", err)
	}
	if spec.Meanwhile != nil {
		spec.Meanwhile()
	}
	m, err := p.receive()
	var early []message
	for ; m.verb == msgNotice; m, err = p.receive() {
		early = append(early, m)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the sandbox ended while it was being set up: %w", cmp.Or(exitError(p.dismiss()), err))
	case m.verb == msgUnsupported:
		p.dismiss()
		return nil, unsupportedError{errors.New(m.args[0])}
	case m.verb == msgFailed:
		p.dismiss()
		return nil, errors.New(m.args[0])
	}
	p.Tier = plan.tier
	go p.listen(spec.Notice, early, atoi(m.args[0]))
	if plan.tier == Full && spec.Network != nil {
		sockets := make([]*os.File, len(plan.listen))
		for i, file := range m.files {
			sockets[atoi(m.args[1+i])] = file
		}
		if err := spec.Network.Serve(sockets); err != nil {
			_ = p.Kill()
			<-p.done
			return nil, err
		}
	}
	return p, nil
}

// listen handles the init's messages until it is gone.
func (p *Process) listen(notice func(Notice), early []message, commandPID int) {
	defer close(p.done)
	deliver := func(m message) { notice(Notice{Kind: m.args[0], Path: m.args[1], Detail: m.args[2]}) }
	for _, m := range early {
		deliver(m)
	}
	for {
		m, err := p.receive()
		switch {
		case err != nil:
			// Someone killed the init. The kernel empties a PID namespace;
			// elsewhere the command's process group is what can be found.
			if p.Tier != Full {
				_ = syscall.Kill(-commandPID, syscall.SIGKILL)
			}
			p.err = fmt.Errorf("the sandbox was ended from outside: %w", cmp.Or(exitError(p.dismiss()), err))
			return
		case m.verb == msgExited:
			p.dismiss()
			p.err = exitError(syscall.WaitStatus(atoi(m.args[0])))
			return
		case m.verb == msgNotice:
			deliver(m)
		case m.verb == msgSocket:
			p.answers <- m
		}
	}
}

// dismiss closes the channel, which ends the init, and waits for that.
func (p *Process) dismiss() (status syscall.WaitStatus) {
	p.socket.Close()
	_ = uninterrupted(func() error {
		_, err := syscall.Wait4(p.initPID, &status, 0, nil)
		return err
	})
	return status
}

// Signal sends a signal to the command. Once that has ended, the error is [os.ErrProcessDone].
func (p *Process) Signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok {
		return fmt.Errorf("cannot send %v", signal)
	}
	if p.send(msgSignal, []string{strconv.Itoa(int(number))}) != nil {
		return os.ErrProcessDone
	}
	return nil
}

// Kill ends the command and all its descendants. It does not wait.
func (p *Process) Kill() error { return p.Signal(syscall.SIGKILL) }

// Socket returns a new, unconnected socket of the sandbox's network namespace.
// The arguments are those of socket(2).
func (p *Process) Socket(domain, typ int) (*os.File, error) {
	if p.Tier != Full {
		return nil, errNoNamespace
	}
	p.asking.Lock()
	defer p.asking.Unlock()
	if p.send(msgSocket, []string{strconv.Itoa(domain), strconv.Itoa(typ)}) != nil {
		return nil, os.ErrProcessDone
	}
	select {
	case <-p.done:
		return nil, os.ErrProcessDone
	case m := <-p.answers:
		if len(m.files) == 0 {
			return nil, fmt.Errorf("cannot open a socket in the sandbox: %s", strings.Join(m.args, ""))
		}
		return m.files[0], nil
	}
}
