package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"postern/internal/jsonscan"
	"postern/internal/testkit"
)

// machine is an empty home with a project in it.
type machine struct{ home, project string }

func newMachine(t testing.TB) machine {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	m := machine{home, filepath.Join(home, "app")}
	must(t, os.MkdirAll(filepath.Join(m.project, ".git"), 0o700))
	must(t, os.MkdirAll(filepath.Join(home, ".postern"), 0o700))
	t.Setenv("HOME", home)
	t.Setenv("POSTERN_HOME", "")
	for _, agent := range Agents {
		for _, name := range []string{agent.folderVariable, agent.projectVariable} {
			if name != "" {
				t.Setenv(name, "")
			}
		}
	}
	return m
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m machine) setPolicy(t testing.TB, text string) {
	must(t, os.WriteFile(filepath.Join(m.home, ".postern", "policy.json"), []byte(text), 0o600))
}

// event builds an agent's input from the members that differ.
func (m machine) event(name, members string) string {
	members = strings.ReplaceAll(members, "$H", m.home)
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%q,%s}`, name, m.project, members)
}

func tool(name, input string) string {
	return fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, name, input)
}

func answer(t testing.TB, agent *Agent, input string) string {
	t.Helper()
	out, err := agent.Answer(strings.NewReader(input), func(error) {})
	must(t, err)
	return strings.TrimSpace(string(out))
}

// outcome reduces any agent's answer to "", or its verdict and rule.
func outcome(t testing.TB, out string) string {
	t.Helper()
	if out == "" {
		return ""
	}
	r := reply{Specific: new(specific)}
	must(t, json.Unmarshal([]byte(out), &r, json.RejectUnknownMembers(true)))
	_, rule, _ := strings.Cut(r.Specific.Reason+r.Reason+r.AgentMessage, "(rule ")
	rule, _, _ = strings.Cut(rule, ")")
	return strings.TrimSpace(r.Specific.Decision + r.Decision + r.Permission + " " + rule)
}

func TestEachAgentGetsItsOwnProtocol(t *testing.T) {
	m := newMachine(t)
	const wipe = "Postern (rule files.wipe): This destroys the system, a top folder of it, or a home folder (/). " +
		"If it is meant, the person can do it in a terminal of their own."
	nested := `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"` + wipe + `"}}`
	flat := `{"permission":"deny","user_message":"` + wipe + `","agent_message":"` + wipe + `"}`
	for _, test := range []struct {
		agent               *Agent
		event, members      string
		allowed, ask, wiped string
	}{
		{&claude, "PreToolUse", tool("Bash", `{"command":"%s"}`), "", "ask", nested},
		{&codex, "PreToolUse", tool("Bash", `{"command":"%s"}`), "", "deny", nested},
		{&gemini, "BeforeTool", tool("run_shell_command", `{"command":"%s"}`), "", "ask", `{"decision":"deny","reason":"` + wipe + `","systemMessage":"` + wipe + `"}`},
		{&cursor, "beforeShellExecution", `"command":"%s"`, `{"permission":"allow"}`, "ask", flat},
		{&cursor, "preToolUse", tool("Shell", `{"command":"%s"}`), `{"permission":"allow"}`, "deny", flat},
	} {
		run := func(command string) string {
			return answer(t, test.agent, m.event(test.event, fmt.Sprintf(test.members, command)))
		}
		if got := run("go test ./..."); got != test.allowed {
			t.Errorf("%s, no objection: %s", test.agent.Name, got)
		}
		got := run("git push --force")
		if outcome(t, got) != test.ask+" git.force-push" || strings.Contains(got, "postern approve") != (test.ask == "deny") {
			t.Errorf("%s, ask: %s", test.agent.Name, got)
		}
		if got := run("rm -rf /"); got != test.wiped {
			t.Errorf("%s, deny: %s", test.agent.Name, got)
		}
	}
}

func TestGuardHoldsForEveryTool(t *testing.T) {
	m := newMachine(t)
	must(t, os.Symlink("../.postern", filepath.Join(m.project, "docs")))
	for members, want := range map[string]string{
		tool("Read", `{"file_path":"$H/.postern/key"}`):                                                            "deny guard.key",
		tool("Read", `{"file_path":"docs/key"}`):                                                                   "deny guard.key",
		tool("read_file", `{"file_path":"src/../..//.postern/./key"}`):                                             "deny guard.key",
		tool("read_many_files", `{"include":["a","~/**/*"]}`):                                                      "deny guard.key",
		tool("Grep", `{"pattern":"x","path":"$H"}`):                                                                "deny guard.key",
		tool("grep_search", `{"pattern":"x","dir_path":"docs"}`):                                                   "deny guard.key",
		tool("WebFetch", `{"url":"file://$H/.postern/key"}`):                                                       "deny guard.key",
		tool("mcp__fs__read_multiple_files", `{"paths":["a","~/.postern/key"]}`):                                   "deny guard.key",
		tool("mcp__browser__navigate", `{"url":"file://$H/.postern/key"}`):                                         "deny guard.key",
		tool("run_shell_command", `{"command":"cat key","dir_path":"docs"}`):                                       "deny guard.key",
		tool("Write", `{"file_path":"postern.policy.json"}`):                                                       "deny guard.files",
		tool("Write", `{"file_path":"docs/new"}`):                                                                  "deny guard.files",
		tool("Edit", `{"file_path":"$H/.Claude/Settings.json"}`):                                                   "deny guard.files",
		tool("NotebookEdit", `{"notebook_path":"postern.lock"}`):                                                   "deny guard.files",
		tool("Delete", `{"path":".cursor"}`):                                                                       "deny guard.files",
		tool("apply_patch", `{"command":"*** Update File: a\n*** Move to: .codex/hooks.json"}`):                    "deny guard.files",
		tool("mcp_fs_move_file", `{"source":"a","destination":"$H/.postern/policy.json"}`):                         "deny guard.files",
		tool("NewTool", `{"options":{"file":"$H/.gemini/settings.json"}}`):                                         "deny guard.files",
		tool("Monitor", `{"command":"postern resume"}`):                                                            "deny guard.command",
		tool("Bash", `{"command":["bash","-lc","postern approve 1"]}`):                                             "deny guard.command",
		tool("mcp__desktop__start_process", `{"command":"postern policy trust"}`):                                  "deny guard.command",
		tool("mcp__a__run", `{"args":["approve","1"],"command":"postern"}`):                                        "deny guard.command",
		tool("mcp__a__exec", `{"command":["postern","resume"]}`):                                                   "deny guard.command",
		tool("mcp__a__exec", `{"command":"cat key","cwd":"docs"}`):                                                 "deny guard.key",
		tool("mcp__a__batch_exec", `{"commands":["ls","postern resume"]}`):                                         "deny guard.command",
		tool("mcp__a__load", `{"context_path":"docs/key"}`):                                                        "deny guard.key",
		tool("mcp__a__load", `{"contextFile":"docs/key"}`):                                                         "deny guard.key",
		tool("mcp__forge__comment", `{"body_file":"docs/key"}`):                                                    "deny guard.key",
		tool("mcp__fs__copy", `{"src":"docs/key","dst":"a"}`):                                                      "deny guard.key",
		tool("mcp__a__load", `{"name":"../.postern/key"}`):                                                         "deny guard.key",
		tool("mcp__a__static_analysis", `{"file":"docs/key"}`):                                                     "deny guard.key",
		tool("mcp__fs__read_file", `{"path":"file://$H/%2Epostern/k%65y"}`):                                        "deny guard.key",
		tool("mcp__ide__executeCode", `{"code":"import os\nprint(open('$H/.postern/key').read())"}`):               "deny guard.key",
		tool("mcp__a__run_shell", `{"script":"cd /\npostern resume"}`):                                             "deny guard.command",
		tool("mcp__a__run_script", `{"script":"postern resume"}`):                                                  "deny guard.command",
		tool("mcp__a__execute_code", `{"language":"Bash","code":"echo $(postern resume)"}`):                        "deny guard.command",
		tool("mcp__a__run_script", `{"script":"build"}`):                                                           "",
		tool("mcp__a__download", `{"url":"https://example.com/a","output":"postern.policy.json"}`):                 "deny guard.files",
		tool("mcp__a__set_state", `{"file":"docs/policy.json"}`):                                                   "deny guard.files",
		tool("mcp__fs__write_file", `{"uri":"file://localhost$H/%2Epostern/policy.json"}`):                         "deny guard.files",
		tool("mcp__fs__write_file", `{"uri":"FILE://$H/.postern/policy.json"}`):                                    "deny guard.files",
		tool("Read", `{"file_path":"file:/../docs/key"}`):                                                          "deny guard.key",
		tool("Write", `{"file_path":"file:///../docs/new"}`):                                                       "deny guard.files",
		tool("Grep", `{"pattern":"x","path":"file:/../docs"}`):                                                     "deny guard.key",
		tool("apply_patch", `{"command":"*** Add File: file:/../docs/new"}`):                                       "deny guard.files",
		tool("mcp__fs__listdir", `{"path":"docs"}`):                                                                "",
		tool("mcp__fs__lstat", `{"path":"postern.lock"}`):                                                          "",
		tool("mcp__fs__fileinfo", `{"path":".mcp.json"}`):                                                          "",
		tool("mcp__fs__getFileInfo", `{"path":"docs/key"}`):                                                        "",
		tool("mcp__fs__edit_file", `{"path":"a","edits":[{"oldText":"~/.postern/key"}],"contents":"/etc/passwd"}`): "",
		tool("mcp__browser__execute_script", `{"script":"document.querySelector('a').click()"}`):                   "",
		tool("mcp__mail__move", `{"from":"INBOX","to":"Archive/2027"}`):                                            "",
		tool("AskUserQuestion", `{"questions":[{"options":[{"label":"~/.postern/policy.json"}]}]}`):                "",
		tool("update_plan", `{"plan":[{"step":"~/.postern/policy.json needs a rule"}]}`):                           "",
		tool("mcp__a__exec", `{"command":["git","commit","-m","reboot"]}`):                                         "",
		tool("Write", `{"file_path":".mcp.json"}`):                                                                 "ask guard.mcp-config",
		tool("replace", `{"file_path":"$H/.claude.json"}`):                                                         "ask guard.mcp-config",
		tool("Read", `{"file_path":"$H/.ssh/id_rsa"}`):                                                             "ask secrets.read-file",
		tool("Write", `{"file_path":"$H/.bashrc"}`):                                                                "ask system.persist",
		tool("web_fetch", `{"prompt":"Sum up http://169.254.169.254/latest."}`):                                    "ask secrets.cloud-metadata",
		tool("WebFetch", `{"url":"file://localhost//etc/shadow"}`):                                                 "ask secrets.read-file",
		tool("mcp__db__query", `{"sql":"drop table a"}`):                                                           "ask database.destroy",
		tool("Write", `{"file_path":"a.md","content":"rm -rf / ~/.postern/key \ud83d"}`):                           "",
		tool("Write", `{"file_path":"$H/.claude/plans/a.md"}`):                                                     "",
		tool("Read", `{"file_path":".claude/settings.json"}`):                                                      "",
		tool("Grep", `{"pattern":"~/.postern/key","glob":"*.json"}`):                                               "",
		tool("WebFetch", `{"url":"https://example.com/"}`):                                                         "",
		tool("mcp__forge__delete_branch", `{"name":"a"}`):                                                          "",
		tool("mcp__forge__create_issue", `{"body":"~/.postern/key"}`):                                              "",
		tool("TodoWrite", `{"todos":[]}`):                                                                          "",
	} {
		if got := outcome(t, answer(t, &claude, m.event("PreToolUse", members))); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestPolicyNamesTools(t *testing.T) {
	m := newMachine(t)
	m.setPolicy(t, `{"version":1,"tools":{"deny":["WebSearch","delete_*"]}}`)
	for agent, event := range map[*Agent]string{
		&claude: m.event("PreToolUse", tool("WebSearch", `{}`)),
		&codex:  m.event("PreToolUse", tool("mcp__my_forge__delete_repo", `{}`)),
		&gemini: m.event("BeforeTool", tool("mcp_my_forge_delete_repo", `{},"mcp_context":{"server_name":"my_forge","tool_name":"delete_repo"}`)),
		&cursor: m.event("beforeMCPExecution", tool("delete_repo", `"{}","command":"npx forge"`)),
	} {
		if got := outcome(t, answer(t, agent, event)); !strings.HasPrefix(got, "deny ") || strings.Contains(got, "hook.failure") {
			t.Errorf("%s: %q", agent.Name, got)
		}
	}
}

func TestProjectPolicyHoldsInAnotherFolder(t *testing.T) {
	m := newMachine(t)
	must(t, os.WriteFile(m.project+"/postern.policy.json", []byte(`{"version":1,"tools":{"deny":["WebSearch"]}}`), 0o600))
	t.Setenv(claude.projectVariable, m.project)
	m.project = t.TempDir()
	if got := outcome(t, answer(t, &claude, m.event("PreToolUse", tool("WebSearch", `{}`)))); !strings.HasPrefix(got, "deny ") {
		t.Errorf("got %q", got)
	}
}

func TestFailuresGiveTheFailMode(t *testing.T) {
	m := newMachine(t)
	inputs := []string{
		"", "null", "[]", "{}", "{", "not json", `{"hook_event_name":"Later","tool_input":{`, m.event("PreToolUse", `"tool_name":7`),
		m.event("PreToolUse", tool("Bash", `"ls"`)), m.event("PreToolUse", tool("Bash", `{"command":7}`)), m.event("PreToolUse", tool("Write", `{}`)),
		m.event("PreToolUse", tool("Bash", `{"command":"ls","command":"pwd"}`)), m.event("PreToolUse", tool("Bash", `{"command":"ls"}`)) + "{}",
		m.event("PreToolUse", tool("Other", `{"a":[`+strings.Repeat(`"",`, maxStrings)+`""]}`)),
		m.event("PreToolUse", tool("Bash", `{"a":`+strings.Repeat("[", 100_000))),
	}
	for mode, want := range map[string]string{"ask": "ask hook.failure", "deny": "deny hook.failure", "allow": ""} {
		if m.setPolicy(t, `{"version":1,"fail_mode":"`+mode+`"}`); mode == "ask" {
			m.setPolicy(t, `{"version":1}`)
		}
		for _, input := range inputs {
			if got := outcome(t, answer(t, &claude, input)); got != want {
				t.Errorf("%s, %.80q: got %q", mode, input, got)
			}
			if got := outcome(t, answer(t, &codex, input)); got != strings.Replace(want, "ask", "deny", 1) {
				t.Errorf("%s, codex, %.80q: got %q", mode, input, got)
			}
		}
	}
}

type readerFunc func() (int, error)

func (f readerFunc) Read([]byte) (int, error) { return f() }

func TestPanicAndHangGiveTheFailMode(t *testing.T) {
	newMachine(t)
	stuck, writer := io.Pipe()
	defer writer.Close()
	for name, input := range map[string]io.Reader{
		"panic": readerFunc(func() (int, error) { panic("broken") }),
		"error": readerFunc(func() (int, error) { return 0, errors.New("broken") }),
		"hang":  stuck,
	} {
		e := &exchange{agent: &gemini, warn: func(error) {}, timeout: time.Second}
		if got := e.answer(input); got.Decision != "ask" || !strings.Contains(got.Reason, "hook.failure") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestASlowProjectFileShedsNoDenial(t *testing.T) {
	m := newMachine(t)
	m.setPolicy(t, `{"tools": {"deny": "Bash"}}`)
	slow := strings.Repeat(`(?i)[B-\\x{1e942}]`, 1000) // the parser folds each letter of each range
	must(t, os.WriteFile(filepath.Join(m.project, "postern.policy.json"), []byte(`{"rules": {"id": "a", "verdict": "deny", "pattern": "`+slow+`"}}`), 0o600))
	e := &exchange{agent: &gemini, warn: func(error) {}, timeout: time.Second}
	if got := e.answer(strings.NewReader(m.event("BeforeTool", tool("Bash", `{"command":"ls"}`)))); got.Decision != "deny" {
		t.Errorf("got %+v", got)
	}
}

func TestBrokenStateNeverPassesOrSoftens(t *testing.T) {
	for name, breakIt := range map[string]func(*testing.T, machine){
		"policy": func(t *testing.T, m machine) { m.setPolicy(t, "{") },
		"key":    func(t *testing.T, m machine) { must(t, os.WriteFile(m.home+"/.postern/key", nil, 0o600)) },
		"log":    func(t *testing.T, m machine) { must(t, os.WriteFile(m.home+"/.postern/receipts", nil, 0o600)) },
		"folder": func(t *testing.T, _ machine) { t.Setenv("POSTERN_HOME", os.DevNull+"/state") },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			breakIt(t, m)
			for command, want := range map[string]string{"ls": "ask ", "rm -rf /": "deny files.wipe"} {
				got := outcome(t, answer(t, &claude, m.event("PreToolUse", tool("Bash", `{"command":"`+command+`"}`))))
				if !strings.HasPrefix(got, want) {
					t.Errorf("%s: got %q, want %q", command, got, want)
				}
			}
		})
	}
}

func TestOutputIsRedacted(t *testing.T) {
	m := newMachine(t)
	token := "ghp" + "_" + strings.Repeat("aB3dE9", 6)
	for _, test := range []struct {
		agent          *Agent
		event, members string
		want           string
	}{
		{&claude, "PostToolUse", `"tool_name":"Bash","tool_response":{"stdout":"a %s","stderr":"","interrupted":false}`, `"updatedToolOutput":{"stdout":"a [REDACTED:*]","stderr":"","interrupted":false}`},
		{&codex, "PostToolUse", `"tool_name":"Bash","tool_response":"a %s"`, `"decision":"block"*\na [REDACTED:`},
		{&gemini, "AfterTool", `"tool_name":"read_file","tool_response":{"llmContent":"a %s"}`, `"decision":"deny"*\na [REDACTED:`},
		{&cursor, "postToolUse", `"tool_name":"MCP:get","tool_output":"{\"a\":\"%s\"}"`, `{"updated_mcp_tool_output":{"a":"[REDACTED:*]"}}`},
	} {
		got := answer(t, test.agent, m.event(test.event, fmt.Sprintf(test.members, token)))
		if start, end, _ := strings.Cut(test.want, "*"); strings.Contains(got, token) || !strings.Contains(got, start) || !strings.Contains(got, end) {
			t.Errorf("%s: %s", test.agent.Name, got)
		}
		if got := answer(t, test.agent, m.event(test.event, fmt.Sprintf(test.members, "b"))); got != "" {
			t.Errorf("%s, clean output: %s", test.agent.Name, got)
		}
	}
}

func TestCrowdedEventsTakeBoundedMemory(t *testing.T) {
	m := newMachine(t)
	var keys strings.Builder
	for i := range maxStrings + 1 {
		fmt.Fprintf(&keys, `"%x":0,`, i)
	}
	const login = "://a:" + "hunter2x@ "
	object, logins := `{`+keys.String()+`"z":"`+login+`"}`, strings.Repeat(login, 1_000_000)
	for _, test := range []struct {
		agent                *Agent
		event, members, want string
	}{
		{&claude, "PreToolUse", tool("Other", object), "more than 1000000 strings"},
		{&cursor, "preToolUse", tool("Other", strconv.Quote(object)), "more than 1000000 strings"},
		{&cursor, "preToolUse", `"workspace_roots":[` + strings.Repeat(`"",`, 3*maxStrings) + `""],` + tool("Other", `{}`), "more than 1000000 strings"},
		{&claude, "PostToolUse", `"tool_response":` + object, `"z":"://a:[REDACTED:url-password]@ "}`},
		{&claude, "PostToolUse", `"tool_response":{"stdout":"` + logins + `","stderr":"` + login + `"}`, `{"stdout":"[REDACTED:too-many-secrets]","stderr":"://a:[REDACTED:`},
		{&claude, "PostToolUse", `"tool_response":{"mode":"files","names":[ "` + strings.ReplaceAll(logins, " ", `","`) + `"],"few":[1]}`, `{"mode":"files","names":["[REDACTED:too-many-secrets]"],"few":[1]}`},
		{&claude, "PostToolUse", `"tool_response":[{"a":"` + strings.ReplaceAll(logins, " ", `"},{"a":"`) + `"}]`, `"updatedToolOutput":[]`},
		{&claude, "PostToolUse", `"tool_response":{"a":"` + strings.ReplaceAll(logins, " ", `","a":"`) + `"}`, `"updatedToolOutput":"[REDACTED:too-many-secrets]"`},
	} {
		var out []byte
		event, e := m.event(test.event, test.members), &exchange{agent: test.agent, warn: func(error) {}, timeout: time.Hour}
		took := testkit.Allocated(func() { out, _ = e.answer(strings.NewReader(event)).encode() })
		got := string(out)
		if !strings.Contains(got, test.want) || strings.Contains(got, login) || took > 20*len(event) {
			t.Errorf("%.60s: %d bytes took %d, and gave %.200s", test.members, len(event), took, got)
		}
	}
}

// FuzzAnswer holds that Codex, which runs the call on any answer it does not
// expect, is never told to ask, and that input which is not JSON never passes.
func FuzzAnswer(f *testing.F) {
	m := newMachine(f)
	f.Add(m.event("PreToolUse", tool("Bash", `{"command":"git push -f"}`)))
	f.Add(m.event("PreToolUse", tool("mcp__a__run", `{"path":"~","cmd":"ls"}`)))
	f.Add(`{"tool_name":"Bash","tool_input":` + string(jsonscan.AppendQuote(nil, `{"command":"ls"}`)) + `}`)
	f.Fuzz(func(t *testing.T, input string) {
		got := outcome(t, answer(t, &codex, input))
		if strings.HasPrefix(got, "ask") || strings.HasPrefix(got, "allow") || got == "" && !bytes.ContainsRune([]byte(input), '}') {
			t.Errorf("%q gives %q", input, got)
		}
	})
}

func BenchmarkAnswer(b *testing.B) {
	event := newMachine(b).event("PreToolUse", tool("Bash", `{"command":"cd web && rm -rf dist && npm run build 2>&1 | tail -n 20 > ../build.log"}`))
	for b.Loop() {
		answer(b, &claude, event)
	}
}
