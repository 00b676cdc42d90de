package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// replica stands in for a folder of the host's that the command cannot write.
// It is a folder of the sandbox's own, with a mount for each entry.
//
// A mount that hides a file is lost when the host renames another file over it,
// and the new one is in plain sight until it is covered. In a replica it is the
// other way round: nothing is there until it is put there.
type replica struct {
	*store
	host  int    // the folder beneath
	shown int    // the mount on top of it
	dir   string // the name of that in the store

	hostID, shownID string
}

// store is the file system that replicas are made in. It is mounted out of sight.
type store struct {
	*view
	mount    int // read-only
	writable int // a copy of that, attached nowhere
	replicas []*replica
}

func (v *view) newStore() (*store, error) {
	mount, err := newFilesystem("tmpfs", inert, "mode=700")
	if err != nil {
		return nil, err
	}
	s := &store{view: v, mount: mount}
	if err := attach(mount, unix.AT_FDCWD, storeFolder); err != nil {
		return nil, err
	}
	s.writable, err = cloneOpen(mount)
	return s, errors.Join(err, v.seal(mount), bindReadOnly(unix.AT_FDCWD, noFolder, unix.AT_FDCWD, storeFolder))
}

// newReplica covers a folder with an empty replica.
func (s *store) newReplica(path string) (r *replica, err error) {
	r = &replica{store: s, dir: strconv.Itoa(len(s.replicas))}
	if r.host, err = openExact(unix.AT_FDCWD, path, unix.O_PATH); err != nil {
		return nil, err
	}
	if err := unix.Mkdirat(s.writable, r.dir, 0o755); err != nil {
		return nil, err
	}
	if r.shown, err = unix.OpenTree(s.mount, r.dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC); err != nil {
		return nil, err
	}
	var host, shown unix.Stat_t
	err = errors.Join(unix.Fstat(r.host, &host), unix.Fstat(r.shown, &shown), attach(r.shown, r.host, "."))
	r.hostID, r.shownID, s.replicas = fileID(&host), fileID(&shown), append(s.replicas, r)
	return r, err
}

// replicaOf returns the replica that is the folder or stands in for it, if any.
func (s *store) replicaOf(folder *unix.Stat_t) *replica {
	if folder.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	id := fileID(folder)
	for _, r := range s.replicas {
		if r.hostID == id || r.shownID == id {
			return r
		}
	}
	return nil
}

func (r *replica) close() {
	r.hostID, r.shownID = "", ""
	unix.Close(r.host)
	unix.Close(r.shown)
}

// update makes one name agree with the host's folder. A hidden one gets a blank
// in its place, unless the view has something of its own there.
func (r *replica) update(name string, hidden bool) error {
	var has, wants unix.Stat_t
	present := r.stat(name, &has) == nil
	file, missing := openExact(r.host, name, unix.O_PATH|unix.O_NOFOLLOW)
	if missing == nil {
		defer unix.Close(file)
		missing = unix.Fstat(file, &wants)
	}
	kind, blank := wants.Mode&unix.S_IFMT, hidden && !r.isOwn(&wants)
	if blank && missing == nil && kind != unix.S_IFLNK {
		// This goes along if the host renames it, and fails only if that has happened.
		_ = cover(r.host, name, &wants)
	}
	alike := present && missing == nil && has.Mode&unix.S_IFMT == kind && kind != unix.S_IFLNK
	switch {
	case alike && (blank && r.isOwn(&has) || !blank && has.Dev == wants.Dev && has.Ino == wants.Ino):
		return nil
	case alike && !blank && kind == unix.S_IFREG && r.bind(file, name, beneath) == nil:
		return nil
	case present:
		if err := r.remove(name, &has); err != nil {
			return err
		}
	}
	if missing != nil {
		return nil
	}
	return r.add(name, file, &wants, blank)
}

// stat describes what a name shows: for a replica, the host's folder.
func (r *replica) stat(name string, stat *unix.Stat_t) error {
	if err := unix.Fstatat(r.shown, name, stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if inner := r.replicaOf(stat); inner != nil {
		return unix.Fstat(inner.host, stat)
	}
	return nil
}

// move moves the mount of a folder, and with it any replica on top.
func (s *store) move(folder *unix.Stat_t, fromDir int, from string, toDir int, to string) error {
	var top unix.Stat_t
	if err := unix.Fstatat(fromDir, from, &top, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if inner := s.replicaOf(folder); inner != nil && inner.shownID == fileID(&top) {
		return unix.MoveMount(inner.host, "", toDir, to, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	return unix.MoveMount(fromDir, from, toDir, to, 0)
}

func (r *replica) add(name string, file int, stat *unix.Stat_t, blank bool) (err error) {
	switch place := r.dir + "/" + name; stat.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(file, "", target)
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target[:n]), r.writable, place)
	case unix.S_IFDIR:
		err = unix.Mkdirat(r.writable, place, 0o555)
		if err == nil && !blank && r.move(stat, r.mount, fileID(stat), r.shown, name) == nil {
			return unix.Unlinkat(r.writable, fileID(stat), unix.AT_REMOVEDIR)
		}
	default:
		err = unix.Mknodat(r.writable, place, unix.S_IFREG, 0)
	}
	if err != nil || blank {
		return err
	}
	return r.bind(file, name, 0)
}

const beneath = 0x200 // MOVE_MOUNT_BENEATH

// bind mounts a file on a name. With the flag beneath, which takes Linux 6.5, it
// replaces the one there with no moment in which there is none.
func (r *replica) bind(file int, name string, flags int) error {
	tree, err := cloneOpen(file)
	if err == nil {
		defer unix.Close(tree)
		err = unix.MoveMount(tree, "", r.shown, name, unix.MOVE_MOUNT_F_EMPTY_PATH|flags)
	}
	if err == nil && flags == beneath {
		return r.unmount(name)
	}
	if errors.Is(err, unix.ENOENT) {
		return nil // the host has removed or replaced it again, and an event will say so
	}
	return err
}

func (r *replica) unmount(name string) error {
	return unix.Unmount(ownDescriptor(r.shown)+"/"+name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}

// remove takes a name out. A folder that still exists is parked in the store:
// to unmount it would take the covers off for whoever has it open.
func (r *replica) remove(name string, stat *unix.Stat_t) (err error) {
	flags := 0
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		flags = unix.AT_REMOVEDIR
	}
	for {
		if err = unix.Unlinkat(r.writable, r.dir+"/"+name, flags); !errors.Is(err, unix.EBUSY) {
			return err
		}
		if flags == 0 || stat.Nlink == 0 || r.isOwn(stat) {
			err = r.unmount(name)
		} else {
			_ = unix.Mkdirat(r.writable, fileID(stat), 0) // a folder that was shown twice is there already
			err = r.move(stat, r.shown, name, r.mount, fileID(stat))
		}
		if err = cmp.Or(err, r.stat(name, stat)); err != nil {
			return err
		}
	}
}

// fileID is also the name under which a folder is parked.
func fileID(file *unix.Stat_t) string { return fmt.Sprint(file.Dev, "-", file.Ino) }
