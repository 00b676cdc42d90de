package scan

import (
	"slices"
	"strings"
	"testing"
)

func TestUnpinned(t *testing.T) {
	for command, want := range map[string]string{
		"npx -y @scope/server /data":                            "@scope/server",
		"npx -y @scope/server@1.2.3-rc.1":                       "",
		"npx server@latest":                                     "server@latest",
		"npx server@^1.2.3":                                     "server@^1.2.3",
		"npx server@1":                                          "server@1",
		"npx --registry https://r.example -p pkg@1.0.0 bin":     "",
		"npx ./local":                                           "",
		`C:\bin\cmd.exe /c npx.cmd -y server`:                   "server",
		"env A=b pnpm dlx server":                               "server",
		"uvx --python 3.12 server":                              "server",
		"uvx server==1.2":                                       "",
		"uvx server>=1.2":                                       "server>=1.2",
		"uvx --from git+https://h.example/r@main s":             "git+https://h.example/r@main",
		"uvx --from git+https://h/r@" + strings.Repeat("a", 40): "",
		"pipx run server":                                       "server",
		"docker run -i --rm -e KEY host:5000/image":             "host:5000/image",
		"docker run -i image:1.4":                               "",
		"docker run image:latest":                               "image:latest",
		"node server.js":                                        "",
	} {
		if got := unpinned(strings.Fields(command)); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestConfig(t *testing.T) {
	const secret = "tr0ub4dor-3"
	node := []string{"node", "server.js"}
	for i, c := range []struct {
		server Server
		want   string
	}{
		{Server{Argv: node, Hosts: []string{"*.example.org:443", "10.0.0.0/8"}, AllowTools: []string{"get_*"}, Folders: []string{"/home/me/src"}}, ""},
		{Server{Argv: node, Hosts: []string{"*:80"}}, RuleEgress},
		{Server{Argv: node, Hosts: []string{"0.0.0.0/0"}}, RuleEgress},
		{Server{Argv: node, Unsandboxed: true}, RuleEgress},
		{Server{Argv: node, AllowTools: []string{"files/*"}}, RuleOverScoped},
		{Server{Argv: node, Folders: []string{"/"}}, RuleOverScoped},
		{Server{Argv: []string{"docker", "run", "--privileged", "image:1"}}, RuleOverScoped},
		{Server{Argv: []string{"server", "--api-key", secret}}, RuleSecret},
		{Server{Argv: []string{"server", "--token=" + secret}}, RuleSecret},
		{Server{Argv: []string{"server", "--header", "X-Api-Key: " + secret}}, RuleSecret},
		{Server{Argv: []string{"server", "postgres://app:" + secret + "@db/app"}}, RuleSecret},
		{Server{Argv: []string{"server", "--token", "${TOKEN}", "--key-file", "key.pem"}}, ""},
		{Server{Argv: node, Env: []string{"API_KEY=" + secret}, Disabled: true, Unsandboxed: true}, RuleSecret},
		{Server{URL: "https://h.example/mcp?api_key=" + secret}, RuleSecret},
		{Server{URL: "https://h.example/mcp", Headers: []string{"Authorization: Bearer " + secret}}, RuleSecret},
		{Server{URL: "https://h.example/mcp", Headers: []string{"Authorization: Bearer ${env:T}"}}, ""},
		{Server{URL: "http://h.example/mcp"}, RuleCleartext},
		{Server{URL: "http://localhost:3000/mcp"}, ""},
	} {
		c.server.Brokered = true
		var rules []string
		for _, f := range Config(c.server, "/home/me") {
			if rules = append(rules, f.Rule); strings.Contains(f.Message+f.Evidence, secret) {
				t.Errorf("case %d shows the secret: %+v", i, f)
			}
		}
		if !slices.Equal(rules, strings.Fields(c.want)) {
			t.Errorf("case %d: got %v, want %q", i, rules, c.want)
		}
	}
}
