//go:build !linux

package audit

import "os"

func syncData(file *os.File) error { return file.Sync() }

// reserve promises nothing here: a write that finds the disk full is kept in
// memory and tried again.
func reserve(*os.File, int64, int64) error { return nil }
