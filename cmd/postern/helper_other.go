//go:build !unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
)

func become(path string, args []string) (int, error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console sends it to the child too
	cmd := exec.Command(path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}
