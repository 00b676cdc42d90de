package isolate

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// control holds the command in a job object, which Windows empties when its
// last handle closes, also when the caller is killed.
type control struct {
	closeJob func() error
}

func startUnconfined(spec *Spec) (*Process, error) {
	job, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("cannot create a job object: %w", err)
	}
	p := &Process{Tier: None, done: make(chan struct{})}
	p.closeJob = sync.OnceValue(func() error { return windows.CloseHandle(job) })
	cmd := &exec.Cmd{
		Path: spec.Program.Path, Args: spec.Program.Args, Dir: spec.Dir, Env: append([]string{}, spec.Env...),
		Stdin: spec.Stdin, Stdout: spec.Stdout, Stderr: spec.Stderr,
		// It must not start a child before it is in the job.
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED},
	}
	if err := cmd.Start(); err != nil {
		_ = p.closeJob()
		return nil, err
	}
	if err := resumeInJob(cmd.Process.Pid, job); err != nil {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), p.closeJob()
		return nil, fmt.Errorf("cannot put %s in a job object: %w", cmd.Path, err)
	}
	go func() {
		defer close(p.done)
		if p.err = cmd.Wait(); cmd.ProcessState != nil {
			p.err = exitError(cmd.ProcessState.Sys().(syscall.WaitStatus))
		}
		_ = p.closeJob()
	}()
	return p, nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

func resumeInJob(pid int, job windows.Handle) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing was written
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// Signal is [Process.Kill]: Windows has no other signal to send.
func (p *Process) Signal(os.Signal) error { return p.Kill() }

// Kill ends the command and all its descendants. It does not wait.
func (p *Process) Kill() error { return p.closeJob() }

// Socket fails: there is no sandbox.
func (p *Process) Socket(_, _ int) (*os.File, error) { return nil, errNoNamespace }
