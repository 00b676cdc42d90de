// Package early has the sandbox's init boot while the rest of Postern initializes
// and reads its flags and policy. Go gets to it right after os, as long as it
// needs no later package.
package early

import (
	"os"
	"slices"

	"postern/isolate/spawn"
)

func init() {
	if len(os.Args) > 1 && (os.Args[1] == "serve" || os.Args[1] == "run") && slices.Contains(os.Args, "--") {
		spawn.Preheat()
	}
}
