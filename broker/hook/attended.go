package hook

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// geminiIsAttended reports whether Gemini CLI can show a prompt. Its event does
// not say, and without a terminal it waits for an answer for ever. So this looks
// at the process that started the hook, and says no on systems with no /proc.
func geminiIsAttended() bool {
	const generations = 3 // there may be a shell or two in between
	pid := strconv.Itoa(os.Getppid())
	for range generations {
		line, err := os.ReadFile("/proc/" + pid + "/cmdline")
		if err != nil {
			return false
		}
		args := strings.Split(string(line), "\x00")
		if strings.Contains(args[0], "node") && strings.Contains(string(line), "gemini") || strings.HasSuffix(args[0], "gemini") {
			return onTerminal(pid, "0") && onTerminal(pid, "1") && !slices.ContainsFunc(args, func(arg string) bool {
				return arg == "-p" || arg == "--prompt" || strings.HasPrefix(arg, "--prompt=")
			})
		}
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		if pid, _, _ = strings.Cut(rest, "\n"); pid == "0" {
			break
		}
	}
	return true
}

func onTerminal(pid, descriptor string) bool {
	file, _ := os.Readlink("/proc/" + pid + "/fd/" + descriptor)
	return strings.HasPrefix(file, "/dev/pts/") || strings.HasPrefix(file, "/dev/tty")
}
