// Package spawn starts the init of a sandbox: this program again, waiting for a
// plan from package isolate.
//
// It imports nothing that Go initializes later than os, so that [Preheat] can
// run ahead of all other packages.
package spawn
