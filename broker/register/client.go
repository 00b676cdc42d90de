package register

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Client is the program that reads a config. It decides how an entry is spelled
// and which placeholders work.
type Client string

const (
	Generic       Client = "MCP client" // an mcpServers file at a path that no client owns
	ClaudeCode    Client = "Claude Code"
	ClaudeDesktop Client = "Claude Desktop"
	Cursor        Client = "Cursor"
	VSCode        Client = "VS Code"
	Windsurf      Client = "Windsurf"
	Cline         Client = "Cline"
	Codex         Client = "Codex"
	Gemini        Client = "Gemini CLI"
	Zed           Client = "Zed"
	OpenCode      Client = "OpenCode"
)

// base is the folder that a config's path starts from.
type base byte

const (
	inProject base = iota
	inHome
	inApps // ~/.config, ~/Library/Application Support or %APPDATA%
)

// A location is a place where a client looks. Its path may hold wildcards.
type location struct {
	client Client
	base   base
	path   string
}

var locations = []location{
	{ClaudeCode, inHome, ".claude.json"},
	{ClaudeCode, inProject, ".mcp.json"},
	{ClaudeDesktop, inApps, "Claude/claude_desktop_config.json"},
	{ClaudeDesktop, inHome, "AppData/Local/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json"},
	{Cursor, inHome, ".cursor/mcp.json"},
	{Cursor, inProject, ".cursor/mcp.json"},
	{VSCode, inApps, "Code*/User/mcp.json"},
	{VSCode, inApps, "Code*/User/profiles/*/mcp.json"},
	{VSCode, inApps, "VSCodium/User/mcp.json"},
	{VSCode, inHome, ".vscode-server/data/User/mcp.json"},
	{VSCode, inProject, ".vscode/mcp.json"},
	{Windsurf, inHome, ".codeium/windsurf/mcp_config.json"},
	{Windsurf, inHome, ".config/devin/mcp_config.json"},
	{Windsurf, inApps, "devin/mcp_config.json"},
	{Windsurf, inProject, ".devin/mcp_config.json"},
	{Cline, inHome, ".cline/data/settings/cline_mcp_settings.json"},
	{Cline, inApps, "*/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"},
	{Codex, inHome, ".codex/config.toml"},
	{Codex, inProject, ".codex/config.toml"},
	{Gemini, inHome, ".gemini/settings.json"},
	{Gemini, inProject, ".gemini/settings.json"},
	{Zed, inHome, ".config/zed/settings.json"},
	{Zed, inApps, "Zed/settings.json"},
	{Zed, inProject, ".zed/settings.json"},
	{OpenCode, inHome, ".config/opencode/opencode.json"},
	{OpenCode, inHome, ".config/opencode/opencode.jsonc"},
	{OpenCode, inProject, "opencode.json"},
	{OpenCode, inProject, "opencode.jsonc"},
}

// Discover returns the client configs that exist for the user whose home folder
// is home, and for the projects that hold dir. No file is listed twice.
func Discover(home, dir string) []string {
	bases := map[base][]string{inHome: {home}, inApps: appFolders(home)}
	for ; dir != "" && dir != home; dir = filepath.Dir(dir) {
		bases[inProject] = append(bases[inProject], dir)
		if dir == filepath.Dir(dir) {
			break
		}
	}
	var paths []string
	for _, at := range locations {
		for _, folder := range bases[at.base] {
			paths = append(paths, at.find(folder)...)
		}
	}
	for _, moved := range [][2]string{
		{"CLAUDE_CONFIG_DIR", ".claude.json"}, {"CODEX_HOME", "config.toml"}, {"GEMINI_CLI_HOME", ".gemini/settings.json"},
		{"OPENCODE_CONFIG", ""}, {"XDG_CONFIG_HOME", "zed/settings.json"},
		{"XDG_CONFIG_HOME", "opencode/opencode.json"}, {"XDG_CONFIG_HOME", "opencode/opencode.jsonc"},
	} {
		if folder := os.Getenv(moved[0]); folder != "" {
			paths = append(paths, filepath.Join(folder, moved[1]))
		}
	}
	return distinctFiles(paths)
}

func appFolders(home string) []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{filepath.Join(home, "Library", "Application Support")}
	case "windows":
		return []string{cmp.Or(os.Getenv("APPDATA"), filepath.Join(home, "AppData", "Roaming"))}
	}
	config := filepath.Join(home, ".config")
	return []string{config, cmp.Or(os.Getenv("XDG_CONFIG_HOME"), config)}
}

// distinctFiles keeps the first path to each regular file.
func distinctFiles(paths []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(paths, func(path string) bool {
		target, _ := filepath.EvalSymlinks(path)
		repeated := seen[target]
		seen[target] = true
		return !isFile(target) || repeated
	})
}

// identify names the client that owns an absolute path. For a file that a
// project's members share, it also returns the project's folder.
func identify(path string) (client Client, project string) {
	home, _ := os.UserHomeDir()
	client = Generic
	for _, at := range locations {
		folder, matches := at.folderOf(path)
		switch {
		case !matches:
		case at.base == inProject && !sameFile(folder, home):
			return at.client, folder
		case at.base != inHome || sameFile(folder, home) || at.client == OpenCode:
			return at.client, ""
		default:
			client = at.client // unless it turns out to be a project's
		}
	}
	return client, ""
}

func (l location) find(folder string) []string {
	matches, _ := fs.Glob(os.DirFS(folder), l.path) // the patterns are valid
	for i, match := range matches {
		matches[i] = filepath.Join(folder, match)
	}
	return matches
}

// folderOf returns the folder from which l leads to path.
func (l location) folderOf(path string) (string, bool) {
	for _, pattern := range slices.Backward(strings.Split(l.path, "/")) {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); !matches {
			return "", false
		}
		path = filepath.Dir(path)
	}
	return path, true
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// envKey names the member that holds an entry's environment.
func (c Client) envKey() string {
	if c == OpenCode {
		return "environment"
	}
	return "env"
}

// headersKey names the member that holds an entry's HTTP headers.
func (c Client) headersKey() string {
	if c == Codex {
		return "http_headers"
	}
	return "headers"
}

// localType is the "type" of an entry that has a command.
func (c Client) localType() string {
	if c == OpenCode {
		return "local"
	}
	return "stdio"
}

// remoteType is the "type" for a URL when no note says what it was.
func (c Client) remoteType() string {
	switch c {
	case OpenCode:
		return "remote"
	case Cline:
		return "streamableHttp"
	}
	return "http"
}
