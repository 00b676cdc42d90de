package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func trim() {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr // of the current mapping, while it qualifies
	for line := range strings.Lines(string(smaps)) {
		switch key, value, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(key, ":"): // "START-END MODE OFFSET DEVICE INODE PATH"
			start, end = 0, 0
			if (strings.HasPrefix(value, "r-xp") || strings.HasPrefix(value, "r--p")) && strings.Contains(value, " /") {
				_, _ = fmt.Sscanf(key, "%x-%x", &start, &end)
			}
		case (key == "Anonymous:" || key == "Swap:") && strings.TrimSpace(value) != "0 kB":
			start, end = 0, 0 // what a loader has written exists nowhere else
		case key == "VmFlags:" && start < end:
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
