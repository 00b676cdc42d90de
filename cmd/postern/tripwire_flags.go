package main

import (
	"github.com/spf13/cobra"

	"postern/cmd/internal/tripflags"
	"postern/spangate"
)

// tripwireFlags are serve's share of [tripflags].
type tripwireFlags struct {
	flags *tripflags.Flags
	index string // set by arm
}

func addTripwireFlags(cmd *cobra.Command) *tripwireFlags {
	return &tripwireFlags{flags: tripflags.Add(cmd)}
}

// arm returns nil if no tripwire was asked for.
func (f *tripwireFlags) arm() (*spangate.Tripwire, error) {
	f.index = f.flags.Index
	return f.flags.Arm()
}
