package audit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func syncData(file *os.File) error {
	return uninterrupted(func() error { return unix.Fdatasync(int(file.Fd())) })
}

// reserve makes sure that the file can grow from one size to another, without
// changing its size. Where the file system cannot promise that, a later write fails instead.
func reserve(file *os.File, from, to int64) error {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && uint64(to) > limit.Cur {
		return unix.EFBIG
	}
	err := uninterrupted(func() error { return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, from, to-from) })
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG) {
		return err
	}
	return nil
}
