package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const probeName = "postern-sandbox-probe" // argument 0 of the probe; the decoys follow

// decoys are what [Diagnose] sets up outside the sandbox.
type decoys struct{ dir, tcp, pidNamespace string }

type trial struct {
	layer, claim string
	allowed      bool
	try          func() error
}

// trials returns what the probe tries. Some apply to the full tier only.
func (d decoys) trials() (always, inFull []trial) {
	write := func(name string) func() error {
		return func() error { return os.WriteFile(d.dir+name, nil, 0o600) }
	}
	read := func(name string) func() error {
		return func() error {
			_, err := os.ReadFile(d.dir + name)
			return err
		}
	}
	dial := func(network, address string) func() error {
		return func() error {
			_, err := net.Dial(network, address)
			return err
		}
	}
	always = []trial{
		{"files", "a file outside the grants cannot be read", false, read("/secret")},
		{"files", "a read grant can be read", true, read("/read/file")},
		{"files", "a read grant cannot be written", false, write("/read/file")},
		{"files", "a read grant's modes cannot be changed", false, func() error { return os.Chmod(d.dir+"/read/file", 0o600) }},
		{"files", "a write grant can be written", true, write("/write/file")},
		{"files", "the private home can be written", true, write("/home/file")},
		{"network", "the host's ports are closed", false, dial("tcp", d.tcp)},
		{"network", "the host's sockets are closed, also inside a grant", false, dial("unix", d.dir+"/read/socket")},
		{"seccomp", "forbidden system calls fail", false, func() error { return unix.Unshare(0) }},
		{"privileges", "no capability is left", false, func() error {
			if procValues("/proc/self/status", "NoNewPrivs:") == 1 && strings.Contains(readText("/proc/self/status"), "CapPrm:\t0000000000000000") {
				return unix.EPERM
			}
			return nil
		}},
	}
	inFull = []trial{
		{"files", "git hooks in a write grant cannot be written", false, write("/write/.git/hooks/pre-commit")},
		{"namespaces", "other processes cannot be seen", false, func() error {
			if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != d.pidNamespace {
				return unix.ESRCH
			}
			return nil
		}},
	}
	return always, inFull
}

// runProbe prints a line for each trial: the error, or nothing.
func runProbe(d decoys) {
	for _, t := range slices.Concat(d.trials()) {
		if err := t.try(); err != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			fmt.Print(errno.Error())
		}
		fmt.Println()
	}
}

func init() {
	if len(os.Args) == 4 && os.Args[0] == probeName {
		runProbe(decoys{os.Args[1], os.Args[2], os.Args[3]})
		unix.Exit(0)
	}
}

// Diagnose starts a sandbox as [Start] would, and tries each of its layers on
// decoys. An error means that no command can be sandboxed here.
func Diagnose(assume Assume) (Diagnosis, error) {
	dir, err := os.MkdirTemp("", "postern-")
	if err != nil {
		return Diagnosis{}, err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(os.Mkdir(dir+"/read", 0o700), os.MkdirAll(dir+"/write/.git/hooks", 0o700),
		os.WriteFile(dir+"/secret", nil, 0o600), os.WriteFile(dir+"/read/file", nil, 0o600))
	if err != nil {
		return Diagnosis{}, err
	}
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return Diagnosis{}, err
	}
	defer port.Close()
	socket, err := net.Listen("unix", dir+"/read/socket")
	if err != nil {
		return Diagnosis{}, err
	}
	defer socket.Close()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	d := decoys{dir, port.Addr().String(), namespace}

	p, outcomes, err := d.probe(assume)
	if err != nil {
		return Diagnosis{}, err
	}
	diagnosis := Diagnosis{Tier: p.Tier, Missing: p.Missing, Fallback: p.Fallback, Landlock: landlockABI(assume), Limits: Limits{}.withDefaults()}
	trials, inFull := d.trials()
	if p.Tier == Full {
		trials = append(trials, inFull...)
	}
	for i, t := range trials {
		diagnosis.Trials = append(diagnosis.Trials, Trial{t.layer, t.claim, (outcomes[i] == "") == t.allowed, cmp.Or(outcomes[i], "it worked")})
	}
	return diagnosis, nil
}

func (d decoys) probe(assume Assume) (*Process, []string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer output.Close()
	p, err := Start(Spec{
		Program: Program{Path: self, Args: []string{probeName, d.dir, d.tcp, d.pidNamespace}},
		Dir:     d.dir, Home: d.dir + "/home", Read: []string{d.dir + "/read"}, Write: []string{d.dir + "/write"},
		Stdout: stdout, Assume: assume,
	})
	stdout.Close()
	if err != nil {
		return nil, nil, err
	}
	text, err := io.ReadAll(output)
	if err = errors.Join(err, p.Wait()); err != nil {
		return nil, nil, fmt.Errorf("the probe failed in the sandbox: %w", err)
	}
	return p, strings.Split(string(text), "\n"), nil
}
