// Package atomicfile writes files so that a reader, or a crash, sees all of
// the new content or none of it.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Replace gives path the content data. A symbolic link is followed and stays,
// and an existing file keeps its mode and owner; a new one gets perm.
func Replace(path string, data []byte, perm fs.FileMode) error {
	return ReplaceWith(path, writing(data), perm)
}

// ReplaceIf is [Replace], unless check fails. It runs at the last moment, when
// data is already on disk.
func ReplaceIf(path string, data []byte, perm fs.FileMode, check func() error) error {
	return replace(path, writing(data), perm, check)
}

// ReplaceWith is [Replace] with the content that write puts into an empty file.
func ReplaceWith(path string, write func(*os.File) error, perm fs.FileMode) error {
	return replace(path, write, perm, func() error { return nil })
}

func writing(data []byte) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.Write(data)
		return err
	}
}

func replace(path string, write func(*os.File) error, perm fs.FileMode, check func() error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	default:
		perm = old.Mode().Perm()
	}
	return publish(path, write, perm, func(temp string) error {
		if old != nil {
			keepOwner(temp, old)
		}
		if err := check(); err != nil {
			return err
		}
		return os.Rename(temp, path)
	})
}

// Create writes a new file. If path exists, also when another process creates
// it at the same moment, the error is [fs.ErrExist] and the file is untouched.
func Create(path string, data []byte, perm fs.FileMode) error {
	return publish(path, writing(data), perm, func(temp string) error { return os.Link(temp, path) })
}

// Remove removes a file, if it is there.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// publish writes and syncs a sibling of path, and has place put it there.
func publish(path string, write func(*os.File) error, perm fs.FileMode, place func(temp string) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil { // its own text names a file that the user never heard of
		return fmt.Errorf("cannot write %s, as no file can be made in its folder: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(temp.Name())
	if err = errors.Join(write(temp), temp.Chmod(perm), temp.Sync(), temp.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err := place(temp.Name()); err != nil {
		return err
	}
	return SyncDir(dir)
}

// SyncDir makes the names in a folder durable.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // NTFS journals names, and a folder cannot be flushed.
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
