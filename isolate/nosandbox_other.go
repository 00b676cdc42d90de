//go:build !linux

package isolate

import (
	"fmt"
	"runtime"
)

func startConfined(spec *Spec) (*Process, error) {
	reason := "Postern has no sandbox for " + runtime.GOOS
	if spec.Mode == Required {
		return nil, fmt.Errorf("--isolate=required, but %s; use Linux, or drop the option to run without one", reason)
	}
	p, err := startUnconfined(spec)
	if err != nil {
		return nil, err
	}
	p.Fallback, p.Missing = reason, []string{"files, the network and other processes are within reach"}
	return p, nil
}
