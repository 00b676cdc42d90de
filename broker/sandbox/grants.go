package sandbox

import (
	"slices"

	"postern/broker/denials"
	"postern/internal/userpath"
	"postern/isolate/egress"
)

// Grants say what a server may reach, as the user typed it. The grants of a
// policy and of a log's header convert to and from this type.
type Grants struct{ Read, Write, Hosts, Env []string }

// With returns the grants of both.
func (g Grants) With(more Grants) Grants {
	return Grants{
		Read: slices.Concat(g.Read, more.Read), Write: slices.Concat(g.Write, more.Write),
		Hosts: slices.Concat(g.Hosts, more.Hosts), Env: slices.Concat(g.Env, more.Env),
	}
}

// from returns a copy whose paths are absolute. Relative ones start at dir.
func (g Grants) from(dir string) (Grants, error) {
	g = g.With(Grants{})
	for _, paths := range [][]string{g.Read, g.Write} {
		for i, path := range paths {
			var err error
			if paths[i], err = userpath.Expand(path, dir); err != nil {
				return Grants{}, err
			}
		}
	}
	return g, nil
}

// Settle reports whether the grants, whose paths are absolute, give what a denial lacked.
func (g Grants) Settle(denial denials.Denial) bool {
	holds := func(folder string) bool { return userpath.Within(denial.Value, folder) }
	switch denial.Flag {
	case denials.AllowRead:
		return slices.ContainsFunc(slices.Concat(g.Read, g.Write), holds)
	case denials.AllowWrite:
		return slices.ContainsFunc(g.Write, holds)
	}
	hosts, _ := egress.ParseGrants(g.Hosts) // Bad ones settle nothing.
	lacking, err := egress.ParseGrant(denial.Value)
	return err == nil && egress.Covers(hosts, lacking)
}
