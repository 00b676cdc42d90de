//go:build unix

package main

import (
	"fmt"
	"os"
	"syscall"
)

func become(path string, args []string) (int, error) {
	return 0, fmt.Errorf("cannot start %s: %w", path, syscall.Exec(path, append([]string{path}, args...), os.Environ()))
}
