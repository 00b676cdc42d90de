package isolate

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"time"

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

// watchMemory holds the sandbox as a whole to the limit, shared mappings
// included, where RLIMIT_DATA holds only each process's private memory.
func (s *supervisor) watchMemory() {
	measure := func(file string, keys ...string) (total int64, largest int) {
		var most int64
		for _, pid := range processIDs() {
			if pid == os.Getpid() {
				continue
			}
			used := procValues(procFile(pid, file), keys...) << 10
			if total += used; used > most {
				most, largest = used, pid
			}
		}
		return total, largest
	}
	for range time.Tick(time.Second) {
		debug.SetGCPercent(25) // or the init grows by this loop's garbage; any earlier, it slows the launch
		// The quick count has forked pages several times; the slow one is exact.
		if total, _ := measure("status", "RssAnon:", "RssShmem:", "VmSwap:"); total <= s.limits.Memory {
			continue
		}
		for {
			total, largest := measure("smaps_rollup", "Pss_Anon:", "Pss_Shmem:", "SwapPss:")
			if total <= s.limits.Memory {
				break
			}
			s.notify(Notice{Kind: NoticeMemory, Detail: fmt.Sprintf(
				"the sandbox used %d MiB of memory, over its limit of %d MiB, so its largest process was ended", total>>20, s.limits.Memory>>20)})
			_ = unix.Kill(largest, unix.SIGKILL)
			time.Sleep(50 * time.Millisecond) // for its memory to be freed
		}
	}
}
