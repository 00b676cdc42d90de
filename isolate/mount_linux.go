package isolate

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// What hidden paths are covered with.
	noFile   = "/dev/.hidden-file"
	noFolder = "/dev/.hidden-folder"

	storeFolder = "/dev/.replicas"

	inert = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
)

// view builds the file tree of the full tier, and changes it later for the guard.
type view struct {
	limits Limits
	placed map[string]placed // by path
	own    []uint64          // the devices of the read-only folders that are the sandbox's own
}

type placed struct {
	kind mountKind
	fd   int
	// twin is a second copy of a write grant, out of sight beneath the first.
	// See [view.pinParents].
	twin int
}

// enterView replaces the init's root with one made of mounts.
func enterView(mounts []mount, limits Limits) (*view, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, unsupported("mount", err)
	}
	v := &view{limits: limits, placed: make(map[string]placed, len(mounts))}
	// All sources are taken first, while the host's tree is still untouched.
	sources := make([]placed, len(mounts))
	for i, m := range mounts {
		var err error
		if sources[i], err = v.source(m); err != nil {
			return nil, err
		}
	}
	for i, m := range mounts {
		if err := v.place(m, sources[i]); err != nil {
			return nil, fmt.Errorf("cannot put %s in the sandbox: %w", m.path, err)
		}
	}
	for _, source := range sources {
		if source.kind != mountEmpty {
			continue
		}
		if err := v.seal(source.fd); err != nil {
			return nil, unsupported("mount_setattr", err)
		}
	}
	// This stacks the old root on the new one, from where it is dropped for good.
	if err := unix.Fchdir(v.placed["/"].fd); err != nil {
		return nil, err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return nil, unsupported("pivot_root", err)
	}
	return v, unix.Unmount(".", unix.MNT_DETACH)
}

// seal makes a file system of the sandbox's own read-only.
func (v *view) seal(mount int) error {
	var stat unix.Stat_t
	err := unix.Fstat(mount, &stat)
	v.own = append(v.own, stat.Dev)
	return errors.Join(err, unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
}

func unsupported(step string, err error) error {
	return unsupportedError{fmt.Errorf("%s: %w", step, err)}
}

// source returns the detached mount that m needs, if any.
func (v *view) source(m mount) (s placed, err error) {
	s.kind = m.kind
	switch m.kind {
	case mountEmpty:
		s.fd, err = newFilesystem("tmpfs", inert, "mode=755")
	case mountTemp:
		const bytesPerFile = 4096 // an empty file takes memory too
		s.fd, err = newFilesystem("tmpfs", inert, "mode=1777", "size="+strconv.FormatInt(v.limits.Tmp, 10),
			"nr_inodes="+strconv.FormatInt(v.limits.Tmp/bytesPerFile+1024, 10))
	case mountProc:
		// Read-only, because root needs no capability to write to /proc/sys.
		s.fd, err = newFilesystem("proc", inert|unix.MOUNT_ATTR_NOEXEC|unix.MOUNT_ATTR_RDONLY|procAccessTimes())
	case mountPts:
		s.fd, err = newFilesystem("devpts", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC, "ptmxmode=666", "max=256")
	case mountReadOnly, mountRead:
		s.fd, err = cloneTree(m.path, inert|unix.MOUNT_ATTR_RDONLY)
	case mountDevice:
		// Read-only stops chmod of the host's node, and not its use.
		s.fd, err = cloneTree(m.path, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	case mountWrite:
		if s.twin, err = cloneTree(m.path, inert|unix.MOUNT_ATTR_RDONLY); err != nil {
			break
		}
		fallthrough
	case mountHome:
		s.fd, err = cloneTree(m.path, inert)
	}
	switch {
	case err == nil:
		return s, nil
	case m.kind.fromHost() && !errors.Is(err, unix.ENOSYS):
		return s, fmt.Errorf("cannot put %s in the sandbox: %w", m.path, err)
	}
	return s, unsupported("mounting "+m.path, err)
}

// procAccessTimes returns the setting of the host's /proc, which the kernel wants a new one to share.
func procAccessTimes() (attributes int) {
	var host unix.Statfs_t
	_ = unix.Statfs("/proc", &host) // the init was started through it
	switch {
	case host.Flags&unix.ST_NOATIME != 0:
		attributes = unix.MOUNT_ATTR_NOATIME
	case host.Flags&unix.ST_RELATIME == 0:
		attributes = unix.MOUNT_ATTR_STRICTATIME
	}
	if host.Flags&unix.ST_NODIRATIME != 0 {
		attributes |= unix.MOUNT_ATTR_NODIRATIME
	}
	return attributes
}

func newFilesystem(kind string, attributes int, options ...string) (int, error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(config)
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		if err := unix.FsconfigSetString(config, key, value); err != nil {
			return -1, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, attributes)
}

// openExact opens a path without following any link. Paths in a plan are real,
// so a link in one was put there since, perhaps by another sandbox.
func openExact(dir int, path string, flags uint64) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// cloneTree returns a detached copy of path and the mounts beneath it.
func cloneTree(path string, attributes uint64) (int, error) {
	file, err := openExact(unix.AT_FDCWD, path, unix.O_PATH)
	if err != nil {
		return -1, err
	}
	defer unix.Close(file)
	tree, err := cloneOpen(file)
	if err != nil {
		return -1, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

func cloneOpen(file int) (int, error) {
	return unix.OpenTree(file, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
}

// attach mounts a detached tree on a path beneath dir. A link at the end of
// the path is covered, not followed.
func attach(tree, dir int, path string) error {
	target, err := openExact(dir, path, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// enclosing returns the mount in which path is a name, and the path from its top.
func (v *view) enclosing(path string) (placed, string) {
	for above := range upward(filepath.Dir(path)) {
		if parent, ok := v.placed[above]; ok {
			return parent, strings.TrimPrefix(path[len(above):], "/")
		}
	}
	return placed{fd: unix.AT_FDCWD}, path
}

// place puts m into the tree. It creates names only in the sandbox's own
// folders, never in one of the host's.
func (v *view) place(m mount, source placed) error {
	parent, name := v.enclosing(m.path)
	own := parent.kind == mountEmpty || parent.kind == mountTemp
	if own {
		if err := createName(parent.fd, name, m, source.fd); err != nil {
			return err
		}
	}
	switch {
	case m.kind == mountLink, m.kind == mountFolder, own && (m.kind == mountFile || m.kind == mountNoFile):
		return nil
	case m.kind == mountFile, m.kind == mountNoFile:
		return v.coverFile(parent.fd, name, m)
	case m.kind == mountWrite && m.path == "/":
		source.twin = source.fd // nothing survives beneath the root
	case m.kind == mountWrite:
		if err := attach(source.twin, parent.fd, name); err != nil {
			return err
		}
	}
	v.placed[m.path] = source
	if err := attach(source.fd, parent.fd, name); err != nil || m.path != "/dev" {
		return err
	}
	return errors.Join(writeNew(source.fd, filepath.Base(noFile), "", 0),
		unix.Mkdirat(source.fd, filepath.Base(noFolder), 0o555), unix.Mkdirat(source.fd, filepath.Base(storeFolder), 0o555))
}

// createName creates m, or the point to mount it on, and the folders above it.
func createName(dir int, name string, m mount, source int) error {
	var stat unix.Stat_t
	if m.kind.fromHost() {
		if err := unix.Fstat(source, &stat); err != nil {
			return err
		}
	}
	create := func() error {
		switch {
		case m.kind == mountLink:
			return unix.Symlinkat(m.data, dir, name)
		case m.kind == mountFile:
			return writeNew(dir, name, m.data, 0o444)
		case m.kind == mountNoFile, m.kind.fromHost() && stat.Mode&unix.S_IFMT != unix.S_IFDIR:
			return unix.Mknodat(dir, name, unix.S_IFREG, 0)
		}
		return unix.Mkdirat(dir, name, 0o755)
	}
	err := create()
	if errors.Is(err, unix.ENOENT) {
		if err = createName(dir, filepath.Dir(name), mount{kind: mountFolder}, -1); err == nil {
			err = create()
		}
	}
	return err
}

func writeNew(dir int, name, content string, mode uint32) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	_, err = unix.Write(fd, []byte(content))
	return errors.Join(err, unix.Close(fd))
}
