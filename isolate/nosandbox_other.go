//go:build !linux

package isolate

import (
	"fmt"
	"runtime"
)

const (
	noSandbox  = "Postern has no sandbox for " + runtime.GOOS
	allMissing = "files, the network and other processes are within reach"
)

func startConfined(spec *Spec) (*Process, error) {
	if spec.Mode == Required {
		return nil, fmt.Errorf("--isolate=required, but %s; use Linux, or drop the option to run without one", noSandbox)
	}
	p, err := startUnconfined(spec)
	if err != nil {
		return nil, err
	}
	p.Fallback, p.Missing = noSandbox, []string{allMissing}
	return p, nil
}

func dropSpare() {}

// Diagnose reports that there is no sandbox to try.
func Diagnose(Assume) (Diagnosis, error) {
	return Diagnosis{Tier: None, Fallback: noSandbox, Missing: []string{allMissing}}, nil
}
