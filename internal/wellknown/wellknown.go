// Package wellknown lists the files on a developer's machine that deserve more
// care than others. The sandbox, the shell rules and the hook share the lists.
//
// Paths use forward slashes, and a folder stands for all that is in it.
package wellknown

// Credentials hold secrets. They are relative to the home folder.
var Credentials = []string{
	".ssh", ".gnupg", ".password-store", ".pki", ".netrc", ".git-credentials", ".config/git/credentials",
	".aws", ".azure", ".config/gcloud", ".oci", ".kube", ".docker/config.json", ".config/containers/auth.json",
	".config/gh", ".config/hub", ".config/glab-cli", ".config/github-copilot", ".config/doctl", ".config/hcloud",
	".config/op", ".config/rclone", ".config/sops", ".config/age", ".config/stripe", ".config/Bitwarden CLI",
	".fly", ".wrangler", ".config/.wrangler", ".pulumi/credentials.json", ".databrickscfg", ".snowflake", ".s3cfg", ".boto",
	".terraformrc", ".terraform.d/credentials.tfrc.json", ".vault-token", ".pgpass", ".my.cnf", ".mylogin.cnf",
	".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".m2/settings.xml", ".gradle/gradle.properties", ".config/composer/auth.json", ".cache/huggingface/token",
	".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json", ".mcp-auth",
	".local/share/keyrings", ".local/share/kwalletd", "Library/Keychains", ".Xauthority",
	".mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge",
	"snap/firefox", "snap/chromium", ".bash_history", ".zsh_history", ".local/share/fish/fish_history",
}

// UserMCPConfigs name MCP servers, often with their tokens. They are relative
// to the home folder.
var UserMCPConfigs = []string{
	".claude.json", ".claude.json.backup", ".claude/backups", ".cursor/mcp.json", ".codex/config.toml", ".gemini/settings.json",
	".codeium/windsurf/mcp_config.json", ".config/devin/mcp_config.json", ".cline/data/settings",
	".config/zed/settings.json", ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc",
	".config/Claude", ".config/Code/User/mcp.json", ".config/Code/User/profiles",
	".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings",
	"Library/Application Support/Claude/claude_desktop_config.json", "Library/Application Support/Code/User/mcp.json",
	"AppData/Roaming/Claude/claude_desktop_config.json", "AppData/Roaming/Code/User/mcp.json",
}

// ProjectMCPConfigs are the same for a project, relative to its folder.
var ProjectMCPConfigs = []string{
	".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".devin/mcp_config.json", ".codex/config.toml",
	".gemini/settings.json", ".zed/settings.json", "opencode.json", "opencode.jsonc",
}

// HookSettings hold an agent's hooks, in the home folder or in a project.
var HookSettings = []string{
	".claude/settings.json", ".claude/settings.local.json", ".codex/hooks.json", ".codex/config.toml",
	".gemini/settings.json", ".cursor/hooks.json", ".github/hooks", ".copilot/hooks",
}

// AgentFolders hold an agent's settings, commands and skills, in the home
// folder or in a project.
var AgentFolders = []string{".claude", ".codex", ".gemini", ".cursor", ".copilot", ".devin", ".opencode", ".agents"}

// Startup files run at login or with each new shell. They are relative to the
// home folder.
var Startup = []string{
	".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".bashrc.d",
	".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".oh-my-zsh", ".kshrc", ".cshrc", ".tcshrc", ".config/fish",
	".xprofile", ".xinitrc", ".xsession", ".xsessionrc", ".pam_environment", ".config/environment.d",
	".config/autostart", ".config/systemd", ".local/share/systemd", "Library/LaunchAgents",
	".gitconfig", ".config/git", ".vimrc", ".config/nvim", ".tmux.conf", ".config/uv", ".config/pip",
}

// ProjectTriggers make git, an editor or a shell run code in a project.
var ProjectTriggers = []string{
	".git/hooks", ".git/config", ".git/config.worktree", ".husky", ".githooks", ".pre-commit-config.yaml",
	".envrc", ".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json",
}

// Postern's own files in a project.
const (
	ProjectPolicy = "postern.policy.json"
	ProjectLock   = "postern.lock"
)
