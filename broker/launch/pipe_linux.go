package launch

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// framePipe returns a pipe for a server's frames.
//
// It blocks, as Postern's own stdin does, where one from os.Pipe would wait in
// Go's poller. Mixing the two is slow: while one thread sits in a read, the
// poller can go unwatched for 10 ms. It is also larger than usual, so that a
// long frame takes fewer turns, yet small beside the user's quota of 64 MiB.
func framePipe() (r, w *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETPIPE_SZ, 256<<10) // any size works
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// hungUp returns a channel that is closed when the far end of a pipe or socket
// is, however much is still to be read from it. A file counts as closed.
func hungUp(in io.Reader) <-chan struct{} {
	file, ok := in.(*os.File)
	if !ok {
		return nil
	}
	closed := make(chan struct{})
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		close(closed)
		return closed
	}
	go func() {
		watched := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLRDHUP}}
		_, err := unix.Poll(watched, -1)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(watched, -1)
		}
		if err == nil {
			close(closed)
		}
	}()
	return closed
}
