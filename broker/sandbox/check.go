package sandbox

import (
	"os"

	"postern/internal/state"
	"postern/isolate"
)

// CheckPaths returns grants with absolute paths, or the error that a start
// with those paths would give. It asks a real sandbox, which alone knows.
func CheckPaths(dir state.Dir, grants Grants) (Grants, error) {
	grants, err := grants.from("")
	if err != nil || len(grants.Read)+len(grants.Write) == 0 || !sandboxed(isolate.Auto) {
		return grants, err
	}
	program, err := isolate.Resolve([]string{"/usr/bin/env"}, "/", nil)
	if err != nil {
		return grants, err
	}
	home, err := os.MkdirTemp(string(dir), "trial-")
	if err != nil {
		return grants, err
	}
	defer os.RemoveAll(home)
	process, err := isolate.Start(isolate.Spec{Program: program, Dir: home, Home: home, Read: grants.Read, Write: grants.Write, Hide: []string{string(dir)}})
	if err != nil {
		return grants, err
	}
	return grants, process.Wait()
}
