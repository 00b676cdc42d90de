// Package isolate takes a description of what a process may reach and returns
// the running process.
//
// [Start] runs the calling program a second time, as the sandbox's init. The
// init prepares the sandbox, starts the command in it, and stays outside the
// command's restrictions to supervise it:
//
//	caller ── channel ── init ── command ── its descendants
//
// When the command exits or the channel closes, the init ends every process
// that is left. The kernel closes the channel however the caller dies, so no
// descendant outlives it. Importing the package is all that a program needs to
// do to serve as the init.
package isolate

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

// Spec describes a command and all that it may reach.
type Spec struct {
	Program Program
	Dir     string   // working folder, by default the caller's; empty inside unless granted
	Env     []string // the whole environment (see [Environ]); a sandbox sets HOME and TMPDIR

	// Home is the host folder that serves as the private home, under the same
	// path. It is created if missing and may lie inside a hidden folder.
	Home string
	// Read and Write are grants: absolute paths of folders or files.
	Read, Write []string
	// Hide lists absolute paths that no grant reveals, beside the credential
	// folders and MCP configs that are always hidden under a wider grant.
	Hide []string

	Mode   Mode
	Limits Limits

	// Network connects the sandbox to the outside; nil leaves it loopback only.
	// It needs the full tier, so Start fails without that, unless OpenNetwork
	// permits the landlock tier to use the host's TCP and UDP unfiltered.
	Network     Network
	OpenNetwork bool

	Stdin, Stdout, Stderr *os.File // nil is the null device

	// Notice is called from one goroutine, and never after Wait has returned.
	Notice func(Notice)

	// Meanwhile is for work of the caller's that the command need not wait for.
	// Start may call it, also more than once, when it would otherwise sit idle.
	Meanwhile func()

	// Assume makes the host look less able than it is, for tests.
	Assume Assume
}

// Assume names what a host may lack.
type Assume struct {
	NoNamespaces bool
	LandlockABI  int  // the highest version to use; 0 is the kernel's, -1 is none
	SlowDisk     bool // no time is left to search a large grant before the start
}

// Mode says how much of a sandbox the caller insists on. It is a flag value.
type Mode int

const (
	Auto     Mode = iota // the strongest tier that the host offers; on Linux never [None]
	Required             // the full tier with nothing missing, or an error
	Off                  // no sandbox
)

var modeNames = [...]string{Auto: "on", Required: "required", Off: "off"}

func (m Mode) String() string { return modeNames[m] }

// Type names the value in a command's help.
func (Mode) Type() string { return "mode" }

// Set parses "on", "required" or "off".
func (m *Mode) Set(name string) error {
	i := slices.Index(modeNames[:], name)
	if i < 0 {
		return fmt.Errorf("%q is not on, required or off", name)
	}
	*m = Mode(i)
	return nil
}

// Tier is the kind of sandbox in force.
type Tier = string

const (
	Full     Tier = "full"     // namespaces, Landlock and seccomp
	Landlock Tier = "landlock" // Landlock and seccomp
	None     Tier = "none"
)

// Notice is something that the user should know about a running sandbox.
type Notice struct {
	Kind   string
	Path   string // may be empty
	Detail string // a sentence that stands alone; it holds names that the command chose
}

// The kinds of [Notice].
const (
	NoticeCodeFile  = "code-file" // a file that other programs run was created or changed
	NoticeUnguarded = "unguarded" // part of a grant is guarded late or not at all
	NoticeMemory    = "memory"    // a process was ended for going over the memory limit
)

// Start runs the command, and returns once it is executing and the tier is
// certain. The caller keeps its own copies of the three standard files.
func Start(spec Spec) (*Process, error) {
	if l := spec.Limits; min(l.Processes, l.Memory, l.OpenFiles, l.Tmp) < 0 {
		return nil, errors.New("a limit cannot be negative")
	}
	if spec.Dir == "" {
		dir, err := os.Getwd()
		if err != nil {
			return nil, fmt.Errorf("cannot find the working folder: %w", err)
		}
		spec.Dir = dir
	}
	for _, file := range []**os.File{&spec.Stdin, &spec.Stdout, &spec.Stderr} {
		if *file == nil {
			null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
			if err != nil {
				return nil, err
			}
			defer null.Close()
			*file = null
		}
	}
	if spec.Notice == nil {
		spec.Notice = func(Notice) {}
	}
	if spec.Mode == Off {
		dropSpare()
		return startUnconfined(&spec)
	}
	return startConfined(&spec)
}
