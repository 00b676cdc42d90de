package register

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "postern/internal/testkit"
)

// Each list holds the spellings of one member. The first of an entry is required.
var (
	localMembers = [][]string{
		{`"command"~:~"npx"`},
		{`"args"~:~[~]`, `"args"~:~[~"a"~]`, `"args"~:~[~"a"~,~"--"~,~]`},
		{`"env"~:~{~}`, `"env"~:~{~"K"~:~"v"~}`},
		{`"timeout"~:~5`},
	}
	remoteMembers = [][]string{
		{`"url"~:~"https://a.example/mcp"`, `"url"~:~"https://a.example/?k=v"`},
		{`"headers"~:~{~}`, `"headers"~:~{~"A"~:~"1"~}`, `"headers"~:~{~"A"~:~"1"~,~"b-c"~:~"2"~,~}`},
		{`"env"~:~{~}`, `"env"~:~{~"K"~:~"v"~}`},
		{`"type"~:~"sse"`},
		{`"oauth"~:~{~"id"~:~"a"~}`, `"args"~:~[~]`},
		{`"bearer_token_env_var"~:~"T"`},
		{`"timeout"~:~5`},
	}
)

func drawMembers(t *rapid.T) []string {
	var members []string
	for i, spellings := range rapid.SampledFrom([][][]string{localMembers, remoteMembers}).Draw(t, "kind") {
		if i == 0 || rapid.Bool().Draw(t, "has") {
			members = append(members, rapid.SampledFrom(spellings).Draw(t, "member"))
		}
	}
	return rapid.Permutation(members).Draw(t, "order")
}

// fill puts one of the fillers in place of each ~.
func fill(t *rapid.T, text string, fillers ...string) string {
	for strings.Contains(text, "~") {
		text = strings.Replace(text, "~", rapid.SampledFrom(fillers).Draw(t, "filler"), 1)
	}
	return text
}

func drawJSON(t *rapid.T) string {
	entry := func() string {
		return "{~" + strings.Join(drawMembers(t), "~,~") + rapid.SampledFrom([]string{"~}", "~,~}"}).Draw(t, "end")
	}
	return fill(t, `{"mcpServers":{"a":~`+entry()+`,"b":`+entry()+"}}", "", " ", "\n  ", "\r\n\t", "/* , */", " // c\n")
}

func drawTOML(t *rapid.T) string {
	var text string
	for _, name := range []string{"a", "b"} {
		text += "[mcp_servers." + name + "]"
		var tables string
		for _, m := range drawMembers(t) {
			m = strings.NewReplacer("~:~", " = ", `"headers"`, "http_headers", "~,~}", "}").Replace(m)
			key, inner, isTable := strings.Cut(m, " = {~")
			if isTable && rapid.Bool().Draw(t, "own header") {
				tables += "\n[mcp_servers." + name + "." + key + "]~\n" + strings.NewReplacer("~,~", "~\n", "~}", "", "}", "").Replace(inner) + "~"
			} else {
				text += "\n" + fill(t, m, "", " ") + "~"
			}
		}
		text += tables + "\n"
	}
	text = fill(t, text, "", " ", " # c", "\n", "\n# c")
	return strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline"))
}

func TestAnyLayoutRoundTrips(t *testing.T) {
	for name, draw := range map[string]func(*rapid.T) string{"c.json": drawJSON, "c.toml": drawTOML} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			text := draw(t)
			wrapped, err := wrapAll(must(parsed(name, text)), "--allow-tool", "a")
			if err != nil {
				t.Fatalf("%v:\n%s", err, text)
			}
			if back := must(unwrapAll(must(parsed(name, string(wrapped))))); string(back) != text {
				t.Fatalf("%s\ncame back as\n%s", text, back)
			}
		}))
	}
}
