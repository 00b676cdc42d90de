//go:build !unix

package atomicfile

import "io/fs"

// keepOwner has nothing to do where a new file inherits its folder's access list.
func keepOwner(string, fs.FileInfo) {}
