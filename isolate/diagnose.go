package isolate

// Diagnosis is what a real sandbox on this host did.
type Diagnosis struct {
	Tier     Tier
	Missing  []string // as in [Process]
	Fallback string
	Landlock int    // its version, or 0
	Limits   Limits // the defaults
	Trials   []Trial
}

// Trial is one thing that a probe in the sandbox tried, on a decoy.
type Trial struct {
	Layer   string
	Claim   string // what holds if it passed
	Passed  bool
	Outcome string // what the probe met
}
