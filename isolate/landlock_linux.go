package isolate

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought something the sandbox uses. Below
// each, seccomp stands in or the gap is reported.
const (
	abiRefer      = 2 // moving a file to another folder
	abiTruncate   = 3
	abiIoctl      = 5 // on devices
	abiScopes     = 6 // signals and abstract sockets
	abiUnixSocket = 9 // connecting to a socket by its path
)

// landlockABI returns the version to use, or 0 if there is no Landlock.
func landlockABI(assume Assume) int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno != 0 || assume.LandlockABI < 0:
		return 0
	case assume.LandlockABI > 0:
		return min(int(abi), assume.LandlockABI)
	}
	return int(abi)
}

const (
	accessRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// No rule allows making a device, or connecting to a socket. Sockets that
	// the sandbox made itself need no rule.
	accessWrite = accessRead | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	accessDevice = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	accessOfFiles = accessDevice | unix.LANDLOCK_ACCESS_FS_EXECUTE // the rest applies to folders only
)

// ruleset is a Landlock ruleset under construction.
type ruleset struct {
	fd      int
	handled uint64
}

// newRuleset allows what the plan's mounts allow, and denies all else that
// this version of Landlock can.
func newRuleset(p *plan) (*ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER - 1}
	for _, addition := range []struct {
		abi            int
		access, scoped uint64
	}{
		{abiRefer, unix.LANDLOCK_ACCESS_FS_REFER, 0},
		{abiTruncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE, 0},
		{abiIoctl, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, 0},
		{abiScopes, 0, unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET},
		{abiUnixSocket, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX, 0},
	} {
		if p.abi >= addition.abi {
			attr.Handled_access_fs |= addition.access
			attr.Scoped |= addition.scoped
		}
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("cannot create a Landlock ruleset: %w", errno)
	}
	r := &ruleset{int(fd), attr.Handled_access_fs}
	for _, m := range p.mounts {
		var access uint64
		switch {
		case m.kind == mountTemp || m.kind.writesHost():
			access = accessWrite
		case m.kind == mountListed:
			access = unix.LANDLOCK_ACCESS_FS_READ_DIR
		case m.kind == mountDevice || m.kind == mountPts:
			access = accessDevice
		case m.path == "/" && p.tier == Full, m.kind.fromHost() && p.tier == Landlock:
			access = accessRead // in the full tier, the root holds only what may be read
		default:
			continue
		}
		if err := r.allowPath(m.path, access); err != nil {
			return nil, fmt.Errorf("cannot allow %s in the sandbox: %w", m.path, err)
		}
	}
	return r, r.allowStandardFiles()
}

func (r *ruleset) allowPath(path string, access uint64) error {
	fd, err := openExact(unix.AT_FDCWD, path, unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= accessOfFiles
	}
	return r.allow(fd, access)
}

// allowStandardFiles lets a script open /dev/stderr and its like again, in the
// direction in which it has them open.
func (r *ruleset) allowStandardFiles() error {
	for fd := range 3 {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil {
			return err
		}
		access := uint64(unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE)
		if flags&unix.O_ACCMODE == unix.O_RDONLY || fd == 0 {
			access = unix.LANDLOCK_ACCESS_FS_READ_FILE
		}
		// Pipes and sockets take no rule, and need none.
		if err := r.allow(fd, access); err != nil && !errors.Is(err, unix.EBADFD) {
			return err
		}
	}
	return nil
}

func (r *ruleset) allow(fd int, access uint64) error {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
