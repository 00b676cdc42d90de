package resident

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// trim lets go of the program's pages. All other work comes first, since that maps some again.
func trim() {
	for _, m := range cleanMappings() {
		_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings returns the read-only mappings of files that hold nothing but those files' content.
func cleanMappings() (clean []mapping) {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var current mapping // while it qualifies
	for line := range strings.Lines(string(smaps)) {
		switch key, value, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(key, ":"): // "START-END MODE OFFSET DEVICE INODE PATH"
			current = mapping{}
			if (strings.HasPrefix(value, "r-xp") || strings.HasPrefix(value, "r--p")) && strings.Contains(value, " /") {
				start, end, _ := strings.Cut(key, "-")
				current = mapping{address(start), address(end)}
			}
		case (key == "Anonymous:" || key == "Swap:") && strings.TrimSpace(value) != "0 kB":
			current = mapping{} // what a loader has written exists nowhere else
		case key == "VmFlags:" && current.start < current.end:
			clean = append(clean, current)
		}
	}
	return clean
}

func address(hex string) uintptr {
	n, _ := strconv.ParseUint(hex, 16, 64)
	return uintptr(n)
}

// meter returns a function that tells how many bytes of files are mapped in. It allocates nothing.
func meter() func() int {
	statm, _ := unix.Open("/proc/self/statm", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	text := make([]byte, 128)
	return func() int {
		n, _ := unix.Pread(statm, text, 0)
		var field []byte
		for rest, i := text[:max(n, 0)], 0; i < 3; i++ { // size, resident, shared
			field, rest, _ = bytes.Cut(rest, []byte(" "))
		}
		pages, _ := strconv.Atoi(string(field))
		return pages * os.Getpagesize()
	}
}
