package isolate

import (
	"bytes"
	"encoding/binary"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// change is a call of the chmod, chown or utimes family in its most general form.
type change struct {
	what   uintptr // SYS_FCHMODAT, SYS_FCHOWNAT or SYS_UTIMENSAT
	dir    uint64
	path   uint64 // a pointer; 0 means dir itself
	flags  uint64
	values [2]uint64
}

const workingFolder = uint64(1<<32 + unix.AT_FDCWD)

func decodeChange(number uintptr, a [6]uint64) change {
	switch number {
	case unix.SYS_FCHMOD:
		return change{unix.SYS_FCHMODAT, a[0], 0, 0, [2]uint64{a[1]}}
	case unix.SYS_FCHMODAT:
		return change{unix.SYS_FCHMODAT, a[0], a[1], 0, [2]uint64{a[2]}}
	case unix.SYS_FCHMODAT2:
		return change{unix.SYS_FCHMODAT, a[0], a[1], a[3], [2]uint64{a[2]}}
	case unix.SYS_FCHOWN:
		return change{unix.SYS_FCHOWNAT, a[0], 0, 0, [2]uint64{a[1], a[2]}}
	case unix.SYS_FCHOWNAT:
		return change{unix.SYS_FCHOWNAT, a[0], a[1], a[4], [2]uint64{a[2], a[3]}}
	case unix.SYS_UTIMENSAT:
		return change{unix.SYS_UTIMENSAT, a[0], a[1], a[3], [2]uint64{a[2]}}
	}
	return decodeLegacyChange(number, a)
}

// changeMetadata stands in for read-only mounts in the landlock tier: the file
// must be one that the command can write. A root init has capabilities that
// the command has not, so the file must also be the caller's and stay so.
func (s *supervisor) changeMetadata(c *caller, change change) error {
	var path []byte
	if change.path != 0 {
		text, _ := c.read(change.path, unix.PathMax)
		var ended bool
		if path, _, ended = bytes.Cut(text, []byte{0}); !ended {
			return unix.EFAULT
		}
		if len(path) == 0 && change.flags&unix.AT_EMPTY_PATH == 0 {
			return unix.ENOENT
		}
	}
	flags := 0
	if change.flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		flags = unix.O_NOFOLLOW
	}
	file, location, err := c.open(int32(change.dir), string(path), flags)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	var stat unix.Stat_t
	kind := s.enclosing(location).kind
	if kind != mountTemp && !kind.writesHost() || unix.Fstat(file, &stat) != nil || int(stat.Uid) != os.Geteuid() {
		return unix.EPERM
	}
	switch change.what {
	case unix.SYS_FCHMODAT:
		return unix.Chmod(ownDescriptor(file), uint32(change.values[0]))
	case unix.SYS_FCHOWNAT:
		uid, gid := int(int32(change.values[0])), int(int32(change.values[1]))
		if uid != -1 && uid != os.Geteuid() || gid != -1 && gid != os.Getegid() && gid != int(stat.Gid) {
			return unix.EPERM
		}
		return unix.Fchownat(file, "", uid, gid, unix.AT_EMPTY_PATH)
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	if change.values[0] != 0 {
		data, err := c.read(change.values[0], 2*int(unsafe.Sizeof(times[0])))
		if err != nil {
			return err
		}
		_, _ = binary.Decode(data, binary.NativeEndian, times)
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, ownDescriptor(file), times, 0)
}
