//go:build unix

package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"postern/broker/crosscheck/report"
)

func TestEveryAPIGivesEveryExitCode(t *testing.T) {
	good := answer("confirmed", "p.mu.Lock()")
	hangs := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	drops := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Should-Retry", "false")
		panic(http.ErrAbortHandler)
	}
	for _, a := range apis {
		for name, c := range map[string]struct {
			exit, requests int
			turns          []http.HandlerFunc
		}{
			"confirmed":       {0, 1, []http.HandlerFunc{a.says(good)}},
			"as plain text":   {0, 1, []http.HandlerFunc{responds(200, a.body(good, a.done), "Content-Type", "text/plain")}},
			"refuted":         {10, 1, []http.HandlerFunc{a.says(answer("refuted", "p.mu.Lock()"))}},
			"unclear":         {11, 1, []http.HandlerFunc{a.says(answer("unclear", ""))}},
			"retried":         {0, 3, []http.HandlerFunc{responds(429, "{}"), responds(529, "{}"), a.says(good)}},
			"wrong key":       {3, 1, []http.HandlerFunc{responds(401, `{"error":{"message":"bad key"}}`)}},
			"overloaded":      {3, 3, []http.HandlerFunc{responds(529, "{}")}},
			"hangs":           {4, 1, []http.HandlerFunc{hangs}},
			"long back-off":   {4, 1, []http.HandlerFunc{responds(429, "{}", "Retry-After-Ms", "5000")}},
			"server error":    {5, 3, []http.HandlerFunc{responds(500, "oops")}},
			"told not to":     {5, 1, []http.HandlerFunc{responds(500, "{}", "X-Should-Retry", "false")}},
			"drops":           {5, 3, []http.HandlerFunc{drops}},
			"redirects":       {5, 1, []http.HandlerFunc{responds(307, a.body(good, a.done), "Location", "/elsewhere")}},
			"cut off":         {6, 1, []http.HandlerFunc{responds(200, a.body(good, a.cutOff))}},
			"refused":         {6, 1, []http.HandlerFunc{responds(200, a.body(good, a.refuse))}},
			"not JSON":        {6, 1, []http.HandlerFunc{responds(200, "<html>")}},
			"null":            {6, 1, []http.HandlerFunc{responds(200, "null")}},
			"invented quote":  {6, 1, []http.HandlerFunc{a.says(answer("confirmed", "p.mu.Unlock()"))}},
			"author's double": {2, 1, []http.HandlerFunc{responds(200, strings.Replace(a.body(good, a.done), "m-1", "gemini-3-pro", 1))}},
		} {
			t.Run(a.channel+"/"+name, func(t *testing.T) {
				t.Parallel()
				p := newProvider(t, c.turns...)
				u, to := a.client(t, p.URL)
				if c.exit == 4 {
					to = append(to, "--timeout", "2s")
				}
				r := u.verify(c.exit, to...)
				requests := p.requests()
				if len(requests) != c.requests || c.exit == 0 && r.Usage != (report.Usage{InputTokens: 5, OutputTokens: 7}) {
					t.Fatalf("%d requests, usage %v", len(requests), r.Usage)
				}
				for _, want := range []string{"POST " + a.path + " ", a.channel + "-key", "json_schema", "p.mu.Lock()", "closes the race"} {
					if !strings.Contains(requests[0], want) || strings.Count(requests[0], "-key]") != 1 || strings.Contains(requests[0], `"tools"`) {
						t.Errorf("want %q, one key and no tools in %s", want, requests[0])
					}
				}
			})
		}
	}
}

func TestMissingCredentialsAndPrograms(t *testing.T) {
	p := newProvider(t, responds(500, ""))
	u := newUser(t, "ANTHROPIC_BASE_URL="+p.URL, "OPENAI_BASE_URL="+p.URL)
	u.env = append(u.env, "PATH="+u.home)
	for _, to := range []string{"anthropic:m", "openai:m", "claude", "codex", "cursor"} {
		u.verify(3, "--to", to)
	}
	u.verify(3, "--to", "command:mine", "--command", "./missing")
	if len(p.requests()) > 0 {
		t.Error("evidence was sent without credentials")
	}
}

func TestCodexMayBeConfiguredAsTheAuthor(t *testing.T) {
	u := newUser(t)
	u.program("codex", prints(`{"type":"item.completed","item":{"type":"agent_message","text":`+quote(answer("confirmed", ""))+"}}\n"+`{"type":"turn.completed"}`))
	u.write(".codex/config.toml", "model = 'gemini-3-pro'\n")
	u.verify(2, "--to", "codex")
}

func TestCompatibleEndpointWithoutSchemasOrKeys(t *testing.T) {
	p := newProvider(t, responds(400, `{"error":{"message":"response_format is not supported"}}`), apis[2].says("```json\n"+answer("confirmed", "")+"\n```"))
	newUser(t, "OPENAI_API_KEY=openai-key").verify(0, "--to", "compatible:m", "--base-url", p.URL)
	if last := p.requests()[1]; strings.Contains(last, "response_format") || strings.Contains(last, "Authorization") {
		t.Errorf("got %s", last)
	}
}

func TestCompatibleEndpointsInTheirOwnWords(t *testing.T) {
	for _, end := range []string{"eos", "eos_token", "end_turn"} {
		p := newProvider(t, responds(200, apis[2].body(answer("refuted", ""), end)))
		newUser(t).verify(10, "--to", "compatible:m", "--base-url", p.URL)
	}
	p := newProvider(t, responds(200, `{"error":{"message":"Insufficient credits"}}`))
	if r := newUser(t).verify(6, "--to", "compatible:m", "--base-url", p.URL); !strings.Contains(r.Error.Message, "Insufficient credits") {
		t.Errorf("got %v", r.Error)
	}
}

func TestEveryProgramGivesEveryExitCode(t *testing.T) {
	result := func(text string) string { return `{"subtype":"success","is_error":false,"result":` + quote(text) + `}` }
	message := func(text string) string {
		return `{"type":"item.completed","item":{"type":"agent_message","text":` + quote(text) + "}}\n"
	}
	const completed = `{"type":"turn.completed","usage":{"input_tokens":5}}`
	good := answer("confirmed", "p.mu.Lock()")
	for _, cli := range []struct {
		to, program, folder string
		wrap                func(string) string
		flags               []string
		more                map[string]int
	}{
		{"claude:m", "claude", "", result, []string{"--tools\n\n", "--strict-mcp-config", "--safe-mode", "--model\nm"}, map[string]int{
			prints(`{"subtype":"success","is_error":true,"result":"Not logged in"}`) + "\nexit 1":     3,
			prints(`{"subtype":"error_during_execution","result":` + quote(good) + `}`):               5,
			prints(`{"subtype":"success","stop_reason":"max_tokens","result":` + quote(good) + `}`):   6,
			prints(`{"subtype":"success","stop_reason":"tool_use","structured_output":` + good + `}`): 0,
		}},
		{"cursor:m", "cursor-agent", ".cursor\n", result, []string{"--mode\nask"}, map[string]int{"echo Authentication required >&2; exit 1": 3}},
		{"codex", "codex", "", func(text string) string { return message("thinking") + message(text) + completed },
			[]string{"--ignore-user-config", "-s\nread-only", "--disable\nshell_tool"}, map[string]int{
				prints(`{"type":"turn.failed","error":{"message":"401 Unauthorized"}}`):             3,
				prints(message(good) + `{"type":"turn.failed","error":{"message":"stream ended"}}`): 5,
				prints(message(good)): 6,
				prints(`{"type":"item.completed","item":{"type":"command_execution"}}` + "\n" + message(good) + completed): 6,
				prints(`{"type":"error","message":"Reconnecting"}` + "\n" + message(good) + completed):                     0,
			}},
		{"command:mine", "mine", "", func(text string) string { return text }, nil, map[string]int{"yes": 6}},
	} {
		cases := cli.more
		cases[prints(cli.wrap(good))] = 0
		cases[prints(cli.wrap(answer("refuted", "")))] = 10
		cases[prints(cli.wrap(answer("unclear", "")))] = 11
		cases["sleep 60 & sleep 60"] = 4
		cases[prints(cli.wrap(good))+"\nexit 9"] = 5
		cases[prints(cli.wrap("Looks fine."))] = 6
		cases["true"] = 6
		t.Run(cli.to, func(t *testing.T) {
			for script, exit := range cases {
				u := newUser(t)
				u.program(cli.program, script)
				args := []string{"--to", cli.to}
				if cli.program == "mine" {
					args = append(args, "--command", "./mine")
				}
				if exit == 4 {
					u.verify(exit, append(args, "--timeout", "300ms")...)
					continue
				}
				u.verify(exit, args...)
				missing := slices.ContainsFunc(cli.flags, func(flag string) bool { return !strings.Contains(u.read("args"), flag) })
				if missing || u.read("folder") != cli.folder || !strings.Contains(u.read("prompt"), evidence) {
					t.Errorf("arguments %q, folder %q", u.read("args"), u.read("folder"))
				}
			}
		})
	}
}
