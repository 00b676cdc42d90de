//go:build !unix

package spangate

import "os"

// mapFile reads the file, since a mapped one could not be replaced here.
// There is nothing to release.
func mapFile(file *os.File, size int) (data []byte, release func() error, err error) {
	data = make([]byte, size)
	_, err = file.ReadAt(data, 0)
	return data, nil, err
}
