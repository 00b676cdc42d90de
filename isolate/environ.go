package isolate

import (
	"runtime"
	"slices"
	"strings"

	"postern/internal/environ"
)

// harmless variables describe the locale, the terminal and where programs are.
var harmless = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "LANGUAGE", "TZ", "TERM", "COLORTERM", "NO_COLOR",
	"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
	// Programs on Windows do not start without these.
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// Environ returns the entries of host that are harmless or named in pass.
func Environ(host, pass []string) []string {
	names := slices.Concat(harmless, pass)
	return environ.Select(host, func(name string) bool {
		return slices.ContainsFunc(names, func(wanted string) bool {
			return name == wanted || runtime.GOOS == "windows" && strings.EqualFold(name, wanted)
		})
	})
}
