package policy

import (
	"slices"

	"postern/internal/jsonedit"
	"postern/internal/state"
)

// Grants are what a server's sandbox may reach.
type Grants struct {
	Read  []string `json:"allow_read,omitempty"`
	Write []string `json:"allow_write,omitempty"`
	Hosts []string `json:"allow_host,omitempty"`
	Env   []string `json:"pass_env,omitempty"`
}

// grantKeys are named after the flags.
var grantKeys = []string{"allow_read", "allow_write", "allow_host", "pass_env"}

// list returns the grants that one of grantKeys holds.
func (g *Grants) list(key string) *[]string {
	return []*[]string{&g.Read, &g.Write, &g.Hosts, &g.Env}[slices.Index(grantKeys, key)]
}

// Server returns the grants saved for a server. Paths are absolute.
func (p *Policy) Server(name string) Grants {
	g := p.servers[name]
	return Grants{slices.Clone(g.Read), slices.Clone(g.Write), slices.Clone(g.Hosts), slices.Clone(g.Env)}
}

// SaveGrants adds grants to those of a server in a policy file, which is
// created if missing. Paths should be absolute. The file keeps its comments and
// layout, and its old content is copied into the state folder.
func SaveGrants(dir state.Dir, file, server string, grants Grants) error {
	return Edit(dir, file, func(text []byte) ([]byte, error) { return addGrants(text, server, grants) })
}

func addGrants(text []byte, server string, grants Grants) ([]byte, error) {
	for _, key := range grantKeys {
		for _, grant := range *grants.list(key) {
			root, err := jsonedit.Parse(text)
			if err != nil {
				return nil, err
			}
			path, quoted := []string{"servers", server, key}, jsonedit.Quote(grant)
			for _, m := range root.Get("servers", server).Members() {
				if synonym(m.Key) == key {
					path[2] = m.Key
				}
			}
			switch old := root.Get(path...); {
			case old != nil && slices.ContainsFunc(elements(old), func(n node) bool { return n.Text == grant }):
			case old != nil && old.Kind == jsonedit.String:
				text, err = jsonedit.Set(text, path, []byte("["+jsonedit.Quote(old.Text)+","+quoted+"]"))
			default:
				text, err = jsonedit.Append(text, path, []byte(quoted))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return text, nil
}
