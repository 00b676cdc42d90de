package testkit

import (
	"flag"

	_ "pgregory.net/rapid" // defines the flag
)

// Property tests are repeatable in every package that imports testkit. Pass
// -rapid.seed=0 to explore with a fresh seed.
func init() { _ = flag.Set("rapid.seed", "1") }
