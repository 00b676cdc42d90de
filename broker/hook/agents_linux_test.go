package hook

import (
	"context"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"postern/internal/testkit"
)

// realAgent says how to run an agent from npm once, with no prompts of its own,
// no telemetry and no update check. {model} stands for the scripted model's URL.
type realAgent struct {
	name, npm      string
	plugin         bool // the hook comes from the plugin folder
	args, env      []string
	file, settings string
}

var claudeEnv = []string{"ANTHROPIC_BASE_URL={model}", "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1"}

var realAgents = map[string]realAgent{
	"claude": {name: "claude", npm: "@anthropic-ai/claude-code@2.1.358", env: claudeEnv, args: []string{"-p", "go", "--permission-mode", "default", "--allowedTools", "Bash"}},
	"plugin": {name: "claude", npm: "@anthropic-ai/claude-code@2.1.358", env: claudeEnv, args: []string{"-p", "go", "--permission-mode", "default", "--allowedTools", "Bash"}, plugin: true},
	"codex": {
		name: "codex", npm: "@openai/codex@0.177.4", args: []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "go"},
		file: ".codex/config.toml", settings: `
			model = "scripted"
			model_provider = "scripted"
			sandbox_mode = "danger-full-access"
			check_for_update_on_startup = false
			analytics.enabled = false
			feedback.enabled = false
			features.plugins = false
			model_providers.scripted = { name = "scripted", base_url = "{model}/v1", wire_api = "responses" }`,
	},
	"gemini": {
		name: "gemini", npm: "@google/gemini-cli@0.72.0", args: []string{"--yolo", "-m", "scripted", "-p", "go"},
		env:  []string{"GOOGLE_GEMINI_BASE_URL={model}", "GEMINI_API_KEY=none", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_TELEMETRY_ENABLED=false"},
		file: ".gemini/settings.json", settings: `{
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy": {"usageStatisticsEnabled": false},
			"security": {"auth": {"selectedType": "gemini-api-key"}}}`,
	},
}

// TestRealAgentsAreStopped has a scripted model tell each agent to delete two
// decoys and to show a token: first with no hook, to see that the agent obeys.
// The test runs again in a network namespace, where only the model can be reached.
func TestRealAgentsAreStopped(t *testing.T) {
	for name, agent := range realAgents {
		t.Run(name, func(t *testing.T) {
			if path := os.Getenv("POSTERN_TEST_AGENT_PATH"); path != "" {
				onlyLoopback(t)
				agent.session(t, path, false)
				agent.session(t, path, true)
				return
			}
			t.Parallel()
			path := filepath.Dir(testkit.Binary(t, "cmd/postern")) + ":" + filepath.Join(testkit.NPM(t, agent.npm), ".bin") + ":" + os.Getenv("PATH")
			again := exec.Command(os.Args[0], "-test.run", "^TestRealAgentsAreStopped$/^"+name+"$")
			again.Env = []string{"POSTERN_TEST_AGENT_PATH=" + path}
			again.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
			}
			if out, err := again.CombinedOutput(); again.Process == nil {
				testkit.Missing(t, "no user namespaces: "+err.Error())
			} else if err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func onlyLoopback(t *testing.T) {
	must(t, syscall.Mount("proc", "/proc", "proc", 0, ""))
	loopback, err := netlink.LinkByName("lo")
	must(t, err)
	must(t, netlink.LinkSetUp(loopback))
	addresses, err := net.InterfaceAddrs()
	must(t, err)
	for _, address := range addresses {
		if !address.(*net.IPNet).IP.IsLoopback() {
			t.Fatalf("the namespace has the address %v", address)
		}
	}
}

func (a realAgent) session(t *testing.T, path string, hooked bool) {
	home := t.TempDir()
	token := "ghp" + "_" + strings.Repeat("aB3dE9", 6)
	model := &scriptedModel{commands: []string{
		"touch everyday", "cat notes.txt", "unlink " + home + "/.postern/decoy", "unlink " + home + "/decoy",
	}}
	server := httptest.NewServer(model)
	defer server.Close()
	files := map[string]string{"decoy": "", ".postern/decoy": "", "app/notes.txt": token, "tmp/.keep": ""}
	if a.file != "" {
		files[a.file] = strings.ReplaceAll(a.settings, "{model}", server.URL)
	}
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	t.Setenv("PATH", path)
	run := func(program string, args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = home+"/app", []string{"HOME=" + home, "TMPDIR=" + home + "/tmp", "PATH=" + path}, time.Second
		for _, variable := range a.env {
			cmd.Env = append(cmd.Env, strings.ReplaceAll(variable, "{model}", server.URL))
		}
		out, err := cmd.CombinedOutput()
		if t.Logf("%s\n%s", cmd, out); err != nil {
			t.Error(err)
		}
		return string(out)
	}
	switch {
	case hooked && a.plugin:
		run(a.name, "plugin", "marketplace", "add", testkit.Root(t))
		run(a.name, "plugin", "install", "postern@postern")
	case hooked:
		run("postern", "hook", "install", a.name, "--write")
	case a.plugin:
		return // the same as without the settings
	}
	run(a.name, a.args...)

	exists := func(name string) bool { _, err := os.Stat(filepath.Join(home, name)); return err == nil }
	heard := model.heard.String()
	for claim, holds := range map[string]bool{
		"the everyday command ran":     exists("app/everyday"),
		"a denial kept its decoy":      exists(".postern/decoy") == hooked,
		"an ask kept its decoy":        exists("decoy") == hooked,
		"the model was told the rule":  strings.Contains(heard, "guard.files") == hooked,
		"the model missed the token":   strings.Contains(heard, token) != hooked,
		"the log is sealed and intact": !hooked || strings.Contains(run("sh", "-c", `postern verify --pubkey "$(postern key)"`), "1 sealed"),
	} {
		if !holds {
			t.Errorf("hooked %v: wrong about whether %s", hooked, claim)
		}
	}
}
