package shell

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"postern/internal/wellknown"
)

// managedSettings are an administrator's hook settings, which override the user's.
var managedSettings = []string{
	"/etc/claude-code", "/etc/gemini-cli", "/etc/codex", "/etc/cursor",
	"/Library/Application Support/ClaudeCode", "/Library/Application Support/GeminiCli", "/Library/Application Support/Cursor",
}

// pluginFolders hold the hook where it was installed as a plugin.
var pluginFolders = []string{".claude/plugins"}

// guard keeps the agent from reading Postern's key and from switching it off.
func (c *checker) guard(how Access, p place) {
	if how <= Mention {
		where := c.relate(p.path, c.key)
		// The folder also holds logins, servers' homes and copies of configs.
		inState := c.relate(p.path, c.state) == below && how != Mention && !under(p.path, c.state+"/receipts") &&
			!listed("policy.json postern.lock", strings.TrimPrefix(p.path, c.state+"/"))
		if where == same || inState || endsIn(p, ".postern/key") || how == ReadTree && where == above {
			c.report(&guardKey, p.spelt)
		}
		if how != Mention {
			if how == Read && c.atHome(p, wellknown.UserMCPConfigs, false) && !endsIn(p, wellknown.HookSettings...) {
				c.report(&readCredential, p.spelt)
			}
			return
		}
	}
	switch {
	case c.guarded(how, p):
		root, _, deep := strings.Cut(p.path, anyDepth)
		if deep && isPattern(baseName(p.path)) && c.inProject(p) && !slices.Contains(wellknown.AgentFolders, baseName(root)) {
			c.report(&guardSweep, p.spelt)
		} else {
			c.report(&guardFiles, p.spelt)
		}
	case c.isMCPConfig(how, p):
		c.report(&changeMCPConfig, p.spelt)
	}
}

// guarded reports whether the access can change a file that Postern's verdicts rest on.
func (c *checker) guarded(how Access, p place) bool {
	if endsIn(p, ".postern", wellknown.ProjectPolicy, wellknown.ProjectLock) || endsIn(p, wellknown.HookSettings...) ||
		endsIn(p, pluginFolders...) {
		return true
	}
	if how == Mention && !slices.Contains(wellknown.AgentFolders, baseName(path.Dir(p.spelt))) { // a glob in one may take in its settings
		return under(p.path, c.state) || p.path == c.binary
	}
	if listed("postern postern.exe", baseName(p.path)) && listed("bin sbin", baseName(path.Dir(p.path))) && !c.inProject(p) {
		return true // it could come first on PATH
	}
	if c.reaches(how, p, c.state) || c.reaches(how, p, c.binary) {
		return true
	}
	for _, file := range slices.Concat(c.settings, managedSettings) {
		if file = c.follow(slashed(file), true); c.inside(p.path, file) || c.lookUp(file).exists && c.reaches(how, p, file) {
			return true
		}
	}
	for _, folder := range slices.Compact([]string{c.home, c.project, c.dir}) {
		for _, name := range slices.Concat(wellknown.HookSettings, pluginFolders, []string{wellknown.ProjectPolicy, wellknown.ProjectLock}) {
			if folder != "" && c.reachesSetting(how, p, folder, name) {
				return true
			}
		}
	}
	return false
}

// reaches reports whether an access to p takes in file. Filling a folder above
// it is judged by where that folder lies.
func (c *checker) reaches(how Access, p place, file string) bool {
	where := c.relate(p.path, file)
	return where >= same || where == above && (how >= Delete || how == PermitTree && !c.inProject(p) || how == Permit && path.Dir(file) == p.path && !c.inProject(p))
}

// reachesSetting is [checker.reaches] for a file that most folders lack, and
// that may be a link into a repository of dotfiles.
func (c *checker) reachesSetting(how Access, p place, folder, name string) bool {
	file := folder + "/" + name
	actual := c.follow(file, true)
	exists := c.lookUp(actual).exists
	if agentFolder := path.Dir(name); slices.Contains(wellknown.AgentFolders, agentFolder) && how >= Permit {
		if c.relate(p.spelt, folder+"/"+agentFolder) == same && (exists || !isPattern(p.spelt) || folder == c.home) {
			return true
		}
	}
	if !exists && folder != c.home {
		return false
	}
	return c.inside(p.spelt, file) && (exists || path.Dir(name) != ".") || exists && c.inside(p.path, actual) ||
		exists && actual != file && c.reaches(how, p, actual)
}

func (c *checker) isMCPConfig(how Access, p place) bool {
	if endsIn(p, wellknown.ProjectMCPConfigs...) || c.atHome(p, wellknown.UserMCPConfigs, false) {
		return true
	}
	return how != Mention && slices.ContainsFunc(wellknown.ProjectMCPConfigs, func(name string) bool {
		actual := c.follow(c.project+"/"+name, true)
		return c.lookUp(actual).exists && c.inside(p.path, actual)
	})
}

// glance reads a script that the agent may have written, but only for an attempt
// on the guard. For all else, scripts on disk are out of sight.
func (c *checker) glance(file value, walk func(script value)) {
	const largestScript = 256 << 10
	p := c.locate(file.text, true)
	if !c.lookUp(p.path).exists || !c.inProject(p) && !c.isScratch(p) || c.glancing[p.path] {
		return
	}
	if info, err := fs.Stat(c.disk, p.path[1:]); err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
		return
	}
	script, _ := fs.ReadFile(c.disk, p.path[1:]) // the agent's shell could not read it either
	if bytes.IndexByte(script, 0) >= 0 || !mentions(strings.ToLower(string(script)), "postern|.claude|.codex|.gemini|.cursor") {
		return
	}
	c.glancing[p.path] = true
	outer := c.findings
	defer func() {
		inner := c.findings
		if c.findings = outer; slices.ContainsFunc(inner, func(f Finding) bool { return strings.HasPrefix(f.Rule.ID, "guard.") }) {
			c.report(&guardScript, p.spelt)
		}
	}()
	c.findings = nil
	walk(value{text: string(script)})
}

// settingsVariables tell an agent or its hook to look elsewhere for settings.
const settingsVariables = `HOME POSTERN_HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE CODEX_HOME
	GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH`

// agent judges starting another agent, which must come under the same hook.
func (c *checker) agent(k call) {
	for name := range strings.FieldsSeq(settingsVariables) {
		if _, isSet := c.scope.get(name); isSet {
			c.report(&guardAgent, name)
		}
	}
	c.mention(k)
}
