package isolate

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"
)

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
	inUse := machineMemory()
	for range time.Tick(time.Second) {
		if inUse() <= s.limits.Memory {
			continue
		}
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

// machineMemory returns a function that tells how many bytes the whole machine
// has in use. It allocates nothing, so that an idle init stays asleep and small.
func machineMemory() func() int64 {
	fd, _ := unix.Open("/proc/meminfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	text := make([]byte, 256)
	value := func(key string) (n int64) {
		_, rest, _ := bytes.Cut(text, []byte(key))
		for rest = bytes.TrimLeft(rest, " "); len(rest) > 0 && rest[0] != ' '; rest = rest[1:] {
			n = 10*n + int64(rest[0]-'0')
		}
		return n << 10
	}
	return func() int64 {
		if _, err := unix.Pread(fd, text, 0); err != nil {
			return math.MaxInt64
		}
		return value("MemTotal:") - value("MemAvailable:")
	}
}
