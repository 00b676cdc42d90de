//go:build unix

package service

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Protected returns a file's real path if only root can change it or any
// folder above it. Whoever could would own the service, and its key.
func Protected(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	for part := path; err == nil; part = filepath.Dir(part) {
		var info os.FileInfo
		if info, err = os.Stat(part); err != nil {
			break
		}
		// An access list that grants writing shows in the group's bit.
		if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != 0 || info.Mode()&0o022 != 0 {
			return "", fmt.Errorf("a user other than root could modify %s, since %s is theirs or writable; copy it to a place such as /usr/local/bin or /etc", path, part)
		}
		if part == filepath.Dir(part) {
			return path, nil
		}
	}
	return "", err
}
