package hook

import (
	"os"
	"path/filepath"

	"postern/internal/jsonscan"
	"postern/internal/state"
	"postern/internal/userpath"
	"postern/policy"
	"postern/policy/shell"
)

// surroundings describes this machine to the shell rules. project may be empty.
func surroundings(dir, project string, home state.Dir) shell.Context {
	where := shell.Context{Dir: dir, Project: project, Temp: os.Getenv("TMPDIR"), State: string(home), Files: os.DirFS("/")}
	// The rules have defaults for a home folder and a program that cannot be found.
	where.Home, _ = os.UserHomeDir()
	where.Binary, _ = os.Executable()
	if !contains(project, dir) {
		where.Project = repository(dir, where.Home)
	}
	for _, agent := range Agents {
		if folder := os.Getenv(agent.folderVariable); filepath.IsAbs(folder) {
			for _, name := range []string{agent.file, "config.toml", "plugins"} {
				where.Settings = append(where.Settings, filepath.Join(folder, name))
			}
		}
	}
	return where
}

func contains(folder, path string) bool {
	return folder != "" && userpath.Within(path, filepath.Clean(folder))
}

// repository returns the top of the work tree that holds dir, or else dir. A
// home folder that is under version control is no project.
func repository(dir, home string) string {
	for top := dir; top != home && top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}

// Report is the verdict on a command, with every objection to it.
type Report struct {
	policy.Decision `json:",inline"`
	Findings        []policy.Decision `json:"findings"`
}

// Check gives the verdict that the hook would give on a shell command in dir,
// leaving out halts, limits and approvals. It runs and writes nothing.
func Check(command, dir string, home state.Dir) Report {
	live, err := policy.Open(policy.Sources{State: home, ProjectDir: dir})
	if live == nil {
		return Report{Decision: failure(nil, err)}
	}
	p, err := live.Current()
	report := Explain(p, policy.Action{Tool: "Bash", Dir: dir, Arguments: member("command", jsonscan.AppendQuote(nil, command))}, home)
	if err != nil {
		report.Decision = policy.Stricter(report.Decision, failure(p, err))
	}
	return report
}

// Explain is [Check] for a call of any tool, under the policy p.
func Explain(p *policy.Policy, a policy.Action, home state.Dir) Report {
	findings, err := contain(stepTimeout, func() ([]policy.Decision, error) {
		findings, err := inspect(a.Server, a.Tool, a.Arguments, surroundings(a.Dir, "", home))
		return decisions(findings), err
	})
	a.Origin, a.Hosts, a.Findings = policy.Hook, hostsIn(a.Tool, a.Arguments), findings
	d := p.Decide(a)
	if err != nil {
		d = policy.Stricter(d, failure(p, err))
	}
	return Report{d, findings}
}

func decisions(findings []shell.Finding) []policy.Decision {
	out := make([]policy.Decision, len(findings))
	for i, finding := range findings {
		out[i] = finding.Decision()
	}
	return out
}
