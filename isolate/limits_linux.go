package isolate

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func (l Limits) withDefaults() Limits {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // fails only for a bad pointer
	return Limits{
		Processes: cmp.Or(l.Processes, DefaultProcesses),
		Memory:    cmp.Or(l.Memory, int64(machine.Totalram)*int64(machine.Unit)/2),
		OpenFiles: cmp.Or(l.OpenFiles, DefaultOpenFiles),
		Tmp:       cmp.Or(l.Tmp, DefaultTmp),
	}
}

// kernelIsAtLeast compares the running kernel's version.
func kernelIsAtLeast(major, minor int) bool {
	var name unix.Utsname
	var has [2]int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &has[0], &has[1])
	return has[0] > major || has[0] == major && has[1] >= minor
}

// hasOwnPIDLimit reports whether pid_max belongs to a PID namespace. Before,
// writing to it changed the whole machine's.
func hasOwnPIDLimit() bool { return kernelIsAtLeast(6, 14) }

// limitRootProcesses bounds the new PID namespace, since RLIMIT_NPROC does not bind root.
func limitRootProcesses(limit int64) error {
	if os.Geteuid() != 0 || os.Getpid() != 1 || !hasOwnPIDLimit() {
		return nil
	}
	const reserved, highest = 300, 1 << 22 // the kernel hands the first ids out only once
	return os.WriteFile("/proc/sys/kernel/pid_max", []byte(strconv.FormatInt(min(limit+reserved+1, highest), 10)), 0)
}

type resourceLimit struct {
	resource int
	unix.Rlimit
}

// resourceLimits returns the command's limits, none above the caller's own.
func resourceLimits(p *plan) []resourceLimit {
	processes := uint64(p.limits.Processes)
	if p.tier == Full && kernelIsAtLeast(5, 14) {
		const initThreads = 8
		processes += initThreads
	} else {
		// The kernel counts all of the user's threads, so allow for those that run now.
		var machine unix.Sysinfo_t
		_ = unix.Sysinfo(&machine)
		processes += uint64(machine.Procs)
	}
	limits := []resourceLimit{
		{unix.RLIMIT_NPROC, unix.Rlimit{Max: processes}},
		{unix.RLIMIT_DATA, unix.Rlimit{Max: uint64(p.limits.Memory)}},
		{unix.RLIMIT_NOFILE, unix.Rlimit{Max: uint64(p.limits.OpenFiles)}},
		{unix.RLIMIT_CORE, unix.Rlimit{Max: 0}},
	}
	for i := range limits {
		limit, inherited := &limits[i], unix.Rlimit{Max: unix.RLIM_INFINITY}
		_ = unix.Getrlimit(limit.resource, &inherited)
		limit.Max = min(limit.Max, inherited.Max)
		limit.Cur = limit.Max
	}
	return limits
}
