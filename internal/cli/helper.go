package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FindHelper locates the program postern-NAME: beside this one, then on PATH.
func FindHelper(name string) (string, error) {
	program := "postern-" + name
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), program)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside postern nor on PATH; install it with 'go install ./cmd/...'", program)
	}
	return path, nil
}
