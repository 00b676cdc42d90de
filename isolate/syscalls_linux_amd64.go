package isolate

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// legacyCalls are older forms of ordinary calls, which arm64 never had.
var legacyCalls = []uintptr{
	unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK,
	unix.SYS_GETDENTS, unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_MKNOD, unix.SYS_UNLINK, unix.SYS_RENAME,
	unix.SYS_LINK, unix.SYS_SYMLINK, unix.SYS_PIPE, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_SELECT,
	unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT, unix.SYS_EVENTFD, unix.SYS_SIGNALFD, unix.SYS_INOTIFY_INIT,
	unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_GETPGRP, unix.SYS_PAUSE, unix.SYS_ALARM, unix.SYS_TIME,
	unix.SYS_ARCH_PRCTL,
}

var (
	legacyOpen          = []uintptr{unix.SYS_OPEN}
	legacyMetadataCalls = []uintptr{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN}
	legacyTimeCalls     = []uintptr{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
)

func decodeLegacyChange(number uintptr, a [6]uint64) change {
	c := change{what: unix.SYS_FCHOWNAT, dir: workingFolder, path: a[0], values: [2]uint64{a[1], a[2]}}
	switch number {
	case unix.SYS_CHMOD:
		c.what = unix.SYS_FCHMODAT
	case unix.SYS_LCHOWN:
		c.flags = unix.AT_SYMLINK_NOFOLLOW
	}
	return c
}
