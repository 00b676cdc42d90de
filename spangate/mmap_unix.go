//go:build unix

package spangate

import (
	"os"
	"syscall"
)

// mapFile shares an index's pages among all the brokers that use it. They stay
// valid because an index is replaced, never changed in place.
func mapFile(file *os.File, size int) (data []byte, release func() error, err error) {
	data, err = syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_SHARED)
	return data, func() error { return syscall.Munmap(data) }, err
}
