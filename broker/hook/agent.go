package hook

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Agent is a coding agent whose hook protocol Postern speaks.
type Agent struct {
	Name  string // on the command line
	Title string

	// The settings file is folder/file, in the home folder or a project.
	// folderVariable, if set in the environment, names the home's folder.
	folder, file, folderVariable string
	projectVariable              string // holds the project's folder when the hook runs

	events  []subscription
	handler string // the members of one hook's settings; %s is its command
	// failClosed blocks the call if the hook cannot start. It goes only on events
	// before a tool: Codex skips any other hook that has it.
	failClosed string
	flat       bool   // handlers are listed directly under the event, in a versioned file
	advice     string // what remains to be done after installing

	canAsk  func(event string) bool
	verdict func(event, verdict, message string) reply
	rewrite func(c *call, redacted []byte) reply
}

// subscription is an event that the hook is installed for.
type subscription struct{ event, matcher string }

// Agents lists the supported agents.
var Agents = []*Agent{&claude, &codex, &gemini, &cursor}

var claude = Agent{
	Name: "claude", Title: "Claude Code",
	folder: ".claude", file: "settings.json", folderVariable: "CLAUDE_CONFIG_DIR", projectVariable: "CLAUDE_PROJECT_DIR",
	events:  []subscription{{"PreToolUse", "*"}, {"PostToolUse", "*"}, {event: "SessionEnd"}},
	handler: `"type": "command", "command": %s`, failClosed: `"onFailure": "block"`,
	advice:  "Restart Claude Code to load it.",
	canAsk:  func(string) bool { return true },
	verdict: claudeVerdict, rewrite: claudeRewrite,
}

var codex = Agent{
	Name: "codex", Title: "Codex",
	folder: ".codex", file: "hooks.json", folderVariable: "CODEX_HOME",
	events:  []subscription{{"PreToolUse", "*"}, {"PostToolUse", "*"}, {event: "SessionEnd"}},
	handler: `"type": "command", "command": %s`, failClosed: `"onFailure": "block"`,
	advice:  "Codex skips a new hook until you trust it: start Codex and enter /hooks.",
	canAsk:  func(string) bool { return false }, // it runs the call if told to ask
	verdict: claudeVerdict, rewrite: codexRewrite,
}

var gemini = Agent{
	Name: "gemini", Title: "Gemini CLI",
	folder: ".gemini", file: "settings.json", projectVariable: "GEMINI_PROJECT_DIR",
	events:  []subscription{{"BeforeTool", ".*"}, {"AfterTool", ".*"}, {event: "SessionEnd"}},
	handler: `"type": "command", "command": %s, "name": "postern", "timeout": 120000`,
	advice:  "Restart Gemini CLI to load it.",
	canAsk:  func(string) bool { return geminiIsAttended() },
	verdict: geminiVerdict, rewrite: geminiRewrite,
}

var cursor = Agent{
	Name: "cursor", Title: "Cursor",
	folder: ".cursor", file: "hooks.json", projectVariable: "CURSOR_PROJECT_DIR",
	// Shell and MCP calls raise two events. They are judged once, at the one that can ask.
	events: []subscription{
		{event: "beforeShellExecution"}, {event: "beforeMCPExecution"}, {"preToolUse", "^(?!Shell$|MCP:)"},
		{"postToolUse", "^MCP:"}, {event: "sessionEnd"},
	},
	handler: `"command": %s, "timeout": 120`, failClosed: `"failClosed": true`,
	flat:    true,
	advice:  "Restart Cursor to load it.",
	canAsk:  func(event string) bool { return event == "beforeShellExecution" || event == "beforeMCPExecution" },
	verdict: cursorVerdict, rewrite: cursorRewrite,
}

// Find returns the agent of that name.
func Find(name string) (*Agent, error) {
	var names []string
	for _, agent := range Agents {
		if agent.Name == name {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return nil, fmt.Errorf("%q is not an agent that Postern knows; use one of %s", name, strings.Join(names, ", "))
}

// UserSettings returns the file that holds the agent's hooks for all projects.
func (a *Agent) UserSettings() (string, error) {
	if folder := os.Getenv(a.folderVariable); folder != "" {
		return filepath.Abs(filepath.Join(folder, a.file))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, a.folder, a.file), err
}

// ProjectSettings returns the file that holds them for the project in dir.
// Claude Code has one that is not shared with others, as suits a local path.
func (a *Agent) ProjectSettings(dir string) string {
	if a == &claude {
		return filepath.Join(dir, a.folder, "settings.local.json")
	}
	return filepath.Join(dir, a.folder, a.file)
}
