package isolate

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// hide covers a path in the finished view, unless it is covered.
func (v *view) hide(path string) error {
	return v.change("hide", path, func(_ int, stat *unix.Stat_t) error {
		if v.isOwn(stat) {
			return nil
		}
		return cover(unix.AT_FDCWD, path, stat)
	})
}

// cover mounts a blank on a file or folder.
func cover(dir int, name string, stat *unix.Stat_t) error {
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return bindReadOnly(unix.AT_FDCWD, noFolder, dir, name)
	}
	return bindReadOnly(unix.AT_FDCWD, noFile, dir, name)
}

// isOwn reports whether a file is in one of the sandbox's read-only folders.
func (v *view) isOwn(file *unix.Stat_t) bool { return slices.Contains(v.own, file.Dev) }

// protect makes a path in the finished view read-only, and so irreplaceable.
func (v *view) protect(path string) error {
	return v.change("protect", path, func(file int, _ *unix.Stat_t) error {
		var mounted unix.Statfs_t
		if err := unix.Fstatfs(file, &mounted); err != nil || mounted.Flags&unix.ST_RDONLY != 0 {
			return err
		}
		return bindReadOnly(unix.AT_FDCWD, path, unix.AT_FDCWD, path)
	})
}

func (v *view) change(verb, path string, mount func(file int, stat *unix.Stat_t) error) error {
	var stat unix.Stat_t
	file, err := openExact(unix.AT_FDCWD, path, unix.O_PATH|unix.O_NOFOLLOW)
	if err == nil {
		defer unix.Close(file)
		if err = unix.Fstat(file, &stat); err == nil {
			err = errors.Join(mount(file, &stat), v.pinParents(path))
		}
	}
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("cannot %s %s: %w", verb, path, err)
	}
	return nil
}

// pinParents keeps the folders between a write grant and path from being
// renamed, which would let the command put others in their place.
//
// The kernel refuses to rename a folder that is a mount point anywhere in the
// namespace. So the mounts go on the grant's twin: on the grant itself they
// would also stop files from being moved in and out.
func (v *view) pinParents(path string) error {
	grant, name := v.enclosing(path)
	if grant.kind != mountWrite {
		return nil
	}
	for end, c := range name {
		if c != '/' {
			continue
		}
		var stat unix.Statx_t
		if err := unix.Statx(grant.twin, name[:end], unix.AT_SYMLINK_NOFOLLOW, 0, &stat); err != nil {
			return err
		}
		if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
			if err := bind(grant.twin, name[:end], grant.twin, name[:end], 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// coverFile mounts a file of the sandbox's own over one of the host's, if that exists.
func (v *view) coverFile(dir int, name string, m mount) error {
	dev, cover := v.placed["/dev"].fd, filepath.Base(noFile)
	if m.kind == mountFile {
		cover = strings.ReplaceAll(m.path, "/", ".")
		if err := writeNew(dev, cover, m.data, 0o444); err != nil {
			return err
		}
	}
	if err := bindReadOnly(dev, cover, dir, name); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func bindReadOnly(fromDir int, from string, toDir int, to string) error {
	return bind(fromDir, from, toDir, to, unix.MOUNT_ATTR_RDONLY)
}

// bind mounts one path on another. Mounts beneath the source keep their attributes.
func bind(fromDir int, from string, toDir int, to string, attributes uint64) error {
	file, err := openExact(fromDir, from, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	tree, err := cloneOpen(file)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	return attach(tree, toDir, to)
}
