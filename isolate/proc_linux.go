package isolate

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// processIDs lists /proc.
func processIDs() (ids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// procValues adds up the numbers after the given keys in a file such as
// /proc/1/status. A process that is gone has none.
func procValues(path string, keys ...string) (sum int64) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(line, key) }) {
			sum += int64(atoi(strings.Fields(line)[1]))
		}
	}
	return sum
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }
