package isolate

import (
	"errors"

	"golang.org/x/sys/unix"
)

// fileTime returns the change time that a file gets now: no earlier change has
// a later one, and no later change an earlier one. From Linux 6.13 on, neither
// the coarse clock nor the fine one gives that.
func fileTime() (int64, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	var stat unix.Stat_t
	err := errors.Join(unix.Fstat(pipe[0], &stat), unix.Close(pipe[0]), unix.Close(pipe[1]))
	return stat.Ctim.Nano(), err
}

// changedSinceStart goes by the file's stamp if it has one, since a change
// within the first tick of the clock is no later than the start.
func (g *guard) changedSinceStart(path string) bool {
	since, stamped := g.stamps[path]
	if !stamped {
		since = g.started
	}
	return g.started != 0 && changeTime(path) > since
}

// changeTime is 0 for a file that is gone.
func changeTime(path string) int64 {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return 0
	}
	return stat.Ctim.Nano()
}
