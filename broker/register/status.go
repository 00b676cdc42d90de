package register

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"

	"postern/audit"
	"postern/broker/denials"
	"postern/internal/state"
	"postern/internal/userpath"
	"postern/policy"
)

// Report is the state of every server on the machine.
type Report struct {
	Servers  []Status `json:"servers"`
	Problems []string `json:"problems"` // files that could not be read
}

// Status is the state of one entry, or of a server that ran but is in no config.
type Status struct {
	Name     string `json:"name"`
	Client   Client `json:"client,omitempty"`
	Config   string `json:"config,omitempty"`
	Scope    string `json:"scope,omitempty"` // the project of a local scope
	Target   string `json:"target,omitempty"`
	Remote   bool   `json:"remote"`
	Disabled bool   `json:"disabled"`
	Problem  string `json:"problem,omitempty"`
	Brokered bool   `json:"brokered"`

	Server      string           `json:"server,omitempty"` // its name in the policy, the lock and the log
	Tier        string           `json:"tier,omitempty"`   // its last session's, or else this machine's
	Tools       []string         `json:"tools"`
	AskTools    []string         `json:"ask_tools"`
	Grants      policy.Grants    `json:"grants"` // the entry's and the policy's
	LastSession *Session         `json:"last_session,omitempty"`
	Denials     []denials.Denial `json:"denials"`
	Remedy      string           `json:"remedy,omitempty"` // the command that grants what was denied
}

// Session is what a log claims. `postern verify` checks it.
type Session struct {
	Started time.Time   `json:"started"`
	State   audit.State `json:"state"`
	Log     string      `json:"log"`
}

// Inventory looks at configs, logs and denials. It starts no server and changes nothing.
type Inventory struct {
	State state.Dir
	// DefaultName returns the name that serve derives for an expanded entry without --name.
	DefaultName func(Entry) (string, error)
	// HostTier returns the tier that a sandbox gets on this machine.
	HostTier func() string

	report   Report
	sessions map[string]map[string]audit.Glance // by folder of logs, then by server
	policies map[string]*policy.Policy          // by file
}

// Report covers the given configs. With unlisted it also covers the configs of the
// projects that they trust, and the servers that have a log but are in no config.
func (v Inventory) Report(paths []string, unlisted bool) Report {
	v.sessions, v.policies = map[string]map[string]audit.Glance{}, map[string]*policy.Policy{}
	if projects := v.addConfigs(paths); unlisted {
		all := distinctFiles(slices.Concat(paths, projects))
		v.addConfigs(slices.DeleteFunc(all, func(path string) bool { return slices.Contains(paths, path) }))
	}
	listed := map[string]bool{}
	for _, status := range v.report.Servers {
		listed[status.Server] = true
	}
	recent := v.recent("")
	for _, name := range slices.Sorted(maps.Keys(recent)) {
		if session := recent[name].Session; unlisted && !listed[name] && (session.Kind == "serve" || session.Kind == "run" || session.Kind == "gateway") {
			status := Status{Name: name, Server: name, Brokered: true, Grants: policy.Grants(session.Grants)}
			v.addHistory(&status, "")
			v.report.Servers = append(v.report.Servers, status)
		}
	}
	return v.report
}

// addConfigs reports on each config, and returns the projects' configs that they lead to.
func (v *Inventory) addConfigs(paths []string) (projects []string) {
	for _, path := range paths {
		config, err := Open(path)
		if err != nil {
			v.note(err)
			continue
		}
		for _, e := range config.Entries {
			v.report.Servers = append(v.report.Servers, v.status(e))
		}
		projects = append(projects, config.projectConfigs()...)
	}
	return projects
}

func (v *Inventory) note(err error) {
	if err != nil {
		v.report.Problems = append(v.report.Problems, err.Error())
	}
}

func (v *Inventory) status(e Entry) Status {
	s := Status{
		Name: e.Name, Client: e.Client, Config: e.Path, Target: e.Target(),
		Remote: e.URL != "", Disabled: e.Disabled, Problem: e.Problem, Brokered: e.Brokered,
	}
	if e.Local {
		s.Scope = e.Project
	}
	if !e.Brokered || e.Problem != "" {
		return s
	}
	e, _ = e.Expand(os.LookupEnv) // what has no value here is shown as it is
	flags := e.ServeArgs
	if s.Server = e.ServerName(); s.Server == "" {
		var err error
		if s.Server, err = v.DefaultName(e); err != nil {
			s.Problem = err.Error()
			return s
		}
	}
	s.Tools, s.AskTools = flags.All("allow-tool"), flags.All("ask-tool")
	saved := v.policy(pathFlag(e, "policy")).Server(s.Server)
	s.Grants = policy.Grants{
		Read: append(flags.All("allow-read"), saved.Read...), Write: append(flags.All("allow-write"), saved.Write...),
		Hosts: append(flags.All("allow-host"), saved.Hosts...), Env: append(flags.All("pass-env"), saved.Env...),
	}
	v.addHistory(&s, pathFlag(e, "receipts"))
	if s.Remote || flags.Last("isolate") == "off" {
		s.Tier = "none"
	} else if s.LastSession == nil {
		s.Tier = v.HostTier()
	}
	return s
}

func pathFlag(e Entry, name string) string {
	path, _ := userpath.Expand(e.ServeArgs.Last(name), e.Dir) // empty if there is no such flag
	return path
}

func (v *Inventory) addHistory(s *Status, receipts string) {
	if last, ran := v.recent(receipts)[s.Server]; ran {
		s.Tier, s.LastSession = last.Session.Tier, &Session{last.Session.Time, last.State, last.File}
	}
	var err error
	if s.Denials, err = denials.Recent(v.State, s.Server); len(s.Denials) > 0 {
		s.Remedy = denials.AllowCommand(s.Server, s.Denials)
	}
	v.note(err)
}

func (v *Inventory) recent(receipts string) map[string]audit.Glance {
	receipts = cmp.Or(receipts, v.State.Receipts())
	if _, read := v.sessions[receipts]; !read {
		sessions, err := audit.Recent(receipts)
		v.sessions[receipts] = sessions
		v.note(err)
	}
	return v.sessions[receipts]
}

func (v *Inventory) policy(file string) *policy.Policy {
	if v.policies[file] == nil {
		live, err := policy.Open(policy.Sources{State: v.State, File: file})
		v.note(err)
		v.policies[file], _ = live.Current() // the same error
	}
	return v.policies[file]
}
