package policy

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"postern/internal/jsonscan"
	"postern/internal/testkit"
)

// fits tries arguments against a test, once in an allow rule and once in a deny rule.
func fits(t testing.TB, test string, a Action) fit {
	allowing := load(t, `{"rules": [{"id": "r", "verdict": "allow", "tool": "t", `+test+`}]}`)
	denying := load(t, `{"tools": {"allow": "t"}, "rules": [{"id": "r", "verdict": "deny", "tool": "t", `+test+`}]}`)
	allowed, denied := allowing.Decide(a).Verdict == Allow, denying.Decide(a).Verdict == Deny
	if allowed && !denied {
		t.Errorf("%s on %s: it fits to allow, but not to deny", test, a.Arguments)
	}
	return fitOf(allowed, denied)
}

// Arguments under "maybe" are the ways round a rule: they must trip a deny rule
// and must not satisfy an allow rule.
func TestDoubtCountsAgainstTheCall(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for test, cases := range map[string]map[fit][]string{
		`"argument": "file_path", "inside": "/data"`: {
			yes: {
				`{"file_path":"/data"}`, `{"file_path":"/data/a b/100%.txt"}`, `{"file_path":"//data/./x/../y"}`, `{"file_path":"/etc/../data/x"}`,
				`{"file\u005fpath":"\u002fdata\/x"}`, `{"file_path":["/data/a",["/data/b"]]}`, `{"file_path":"file:///data/x"}`, `{"file_path":"/data/..x"}`,
			},
			maybe: {
				`{"file_path":["/data/a","/etc/b"]}`, `{"file_path":"/etc/a","FILE_PATH":"/data/a"}`, `{"file_path":"/data/a","filePath":"/etc/a"}`,
				`{"File-Path":"/data/a"}`, `{"file_path":"/DATA/a"}`, `{"file_path":7}`, `{"file_path":{"p":"/x"}}`, `{"file_path":"[\"/x\"]"}`,
				`{"file_path":"../data/a"}`, `{"file_path":"data/a"}`, `{"file_path":"/data/%2e%2e/etc"}`, `{"file_path":"/data/..\\etc"}`,
				`{"file_path":" /data/a"}`, `{"file_path":"'/data/a'"}`, `{"file_path":"/etc/a\u0000/../../data/a"}`, `{"file_path":"/proc/self/root/data"}`,
				`{"file_path":"file:///etc/a#/../../data/a"}`, `{"file_path":"$X/a"}`, `{"file_path":"~bob/a"}`, `["/data/a"]`,
			},
			no: {`{"file_path":"/database"}`, `{"file_path":"/data/../etc"}`, `{"file_path":"notes.txt"}`, `{"other":"/data"}`, `{"file_path":null}`, `{"file_path":[]}`, `{}`, ``},
		},
		`"argument": "p", "outside": ["~/src", "."]`: {
			yes:   {`{"p":"/etc"}`, `{"p":"~/src/../.ssh"}`, `{"p":"/projects"}`},
			maybe: {`{"p":"a.txt"}`, `{"p":["/project/a","/etc"]}`, `{"p":true}`, `{"p":""}`},
			no:    {`{"p":"/home/u/src/a"}`, `{"p":"~/src/a"}`, `{"p":"/project/a"}`},
		},
		`"argument": "pay.sum", "at_most": 100`: {
			yes: {`{"pay":{"sum":100}}`, `{"pay":{"sum":1e2}}`, `{"pay":{"sum":100.00}}`, `{"pay":{"sum":"99.5"}}`, `{"pay":[{"sum":1},{"sum":2}]}`, `{"pay.sum":1}`},
			maybe: {
				`{"pay":{"sum":100.00000000000000000001}}`, `{"pay":{"sum":"0x10"}}`, `{"pay":{"sum":"1_000"}}`, `{"pay":{"sum":"010"}}`, `{"pay":{"sum":"NaN"}}`,
				`{"pay":{"sum":1e999999999}}`, `{"pay":{"sum":true}}`, `{"pay":{"sum":1,"ſum":500}}`, `{"pay":"{\"sum\":500}"}`, `{"pay":[{"sum":1},{"sum":500}]}`,
			},
			no: {`{"pay":{"sum":100.01}}`, `{"pay":{"sum":1E3}}`, `{"pay":{"sum":"1000"}}`, `{"sum":1}`},
		},
		`"argument": "n", "above": 100`: {yes: {`{"n":101}`}, maybe: {`{"n":"1,000"}`, `{"n":100.00000000000000000001}`}, no: {`{"n":100}`}},
		`"argument": "branch", "equals": ["main", "prod"]`: {
			yes:   {`{"branch":"main"}`, `{"branch":"pro\u0064"}`},
			maybe: {`{"branch":"MAIN"}`, `{"branch":" main\n"}`, `{"branch":["dev","main"]}`, `{"branch":{}}`},
			no:    {`{"branch":"maintenance"}`},
		},
		`"argument": "force", "equals": true`: {yes: {`{"force":true}`}, maybe: {`{"force":"yes"}`, `{"force":1}`}, no: {`{"force":false}`}},
		`"argument": "n", "equals": 10`:       {yes: {`{"n":10.0}`, `{"n":1e1}`}, no: {`{"n":11}`}},
		`"argument": "p", "glob": "/tmp/*.txt"`: {
			yes:   {`{"p":"/tmp/a/b.txt"}`},
			maybe: {`{"p":"/tmp/../etc/a.txt"}`, `{"p":"/etc/../tmp/a.txt"}`, `{"p":"/tmp/A.TXT"}`, `{"p":"/tmp/a.txt/."}`, `{"p":"/tmp/a.txt/"}`, `{"p":"../tmp/a.txt"}`},
			no:    {`{"p":"/tmp/a.md"}`},
		},
		`"argument": "p", "glob": "*proj*"`:   {yes: {`{"p":"a/proj/b"}`}, no: {`{"p":"dev"}`}},
		`"argument": "p", "glob": "id_[^/]*"`: {yes: {`{"p":"id_rsa"}`}, maybe: {`{"p":"/keys/id_rsa"}`, `{"p":"../id_rsa"}`}, no: {`{"p":"id_/a"}`}},
		`"argument": "p", "glob": "**/.env"`:  {yes: {`{"p":".env"}`, `{"p":"/a/b/.env"}`}, no: {`{"p":"a.envy"}`, `{"p":"a.env"}`}},
		`"argument": "p", "glob": "~/.ssh/*"`: {yes: {`{"p":"~/.ssh/id"}`, `{"p":"/home/u/.ssh/id"}`}, no: {`{"p":"/home/v/.ssh/id"}`}},
		`"argument": "u", "glob": "https://a.test/docs/*"`: {
			yes:   {`{"u":"https://a.test/docs/x/"}`},
			maybe: {`{"u":"https://a.test/docs/../admin"}`, `{"u":"https://a.test/docs/%2E%2E/admin"}`},
		},
		`"argument": "q", "pattern": "^SELECT "`: {yes: {`{"q":"SELECT 1"}`}, maybe: {`{"q":["SELECT 1","DROP x"]}`}, no: {`{"q":"DROP x","r":"SELECT 1"}`}},
		`"pattern": "(?i)drop\\s+risks|4111"`: {
			yes:   {`{"a":[{"b":"x; DROP\n\tRISKS"}]}`, `{"a":"\u0064rop risks"}`, `{"a":"drop riſKs"}`, `{"a":[1,41110]}`},
			maybe: {`{"drop risks":true}`},
			no:    {`{"a":"drop","b":"risks"}`},
		},
	} {
		for wanted, all := range cases {
			for _, arguments := range all {
				if got := fits(t, test, call("t", arguments)); got != wanted {
					names := []string{"no", "maybe", "yes"}
					t.Errorf("%s on %s: %s, want %s", test, arguments, names[got], names[wanted])
				}
			}
		}
	}
}

func TestAHookKnowsWhereRelativePathsStart(t *testing.T) {
	p := load(t, `{"rules": [{"id": "out", "verdict": "deny", "argument": "p", "outside": "."}]}`)
	for arguments, verdict := range map[string]Verdict{`{"p":"a/b"}`: Allow, `{"p":"../project/b"}`: Allow, `{"p":"a/../../b"}`: Deny} {
		a := call("Write", arguments)
		if a.Origin = Hook; p.Decide(a).Verdict != verdict {
			t.Errorf("%s: want %s", arguments, verdict)
		}
	}
}

func TestInsideAgreesWithCleanPaths(t *testing.T) {
	test := inside("/a/b")
	rapid.Check(t, func(t *rapid.T) {
		p := "/" + strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "bb", "..", ".", ""})).Draw(t, "path"), "/")
		clean := path.Clean(p)
		isInside := clean == "/a/b" || strings.HasPrefix(clean, "/a/b/")
		if got := test(&value{kind: '"', text: p, args: &arguments{action: &Action{}}}); got != fitOf(isInside, isInside) {
			t.Fatalf("%s: %d", p, got)
		}
	})
}

func TestPatternIndexMissesNoMatch(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"ask", "ASK", "ski", "(?i)", "(?i:kiss)", "|", "(sks)+", "(abc)?", "(abc){0,2}", "a*", ".", "é", "[sk]", "@`@", `\b`})
	letters := rapid.SampledFrom([]string{"a", "A", "s", "S", "ſ", "k", "K", "\u212a", "i", "abc", "ask", "kiss", "é", " ", "@", "`"})
	rapid.Check(t, func(t *rapid.T) {
		sample := strings.Join(rapid.SliceOfN(letters, 0, 12).Draw(t, "text"), "")
		var rules []*rule
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 3), 1, 30).Draw(t, "patterns") {
			if p, _, err := parsePattern(strings.Join(parts, "")); err == nil {
				rules = append(rules, &rule{verdict: Deny, pattern: p})
			}
		}
		found := map[*rule]bool{}
		for _, r := range indexPatterns(rules).candidates(func(yield func([]byte, bool) bool) { yield([]byte(sample), false) }) {
			found[r] = true
		}
		for _, r := range rules {
			matches := regexp.MustCompile(r.pattern.source).MatchString(sample)
			if r.pattern.match([]byte(sample)) != matches || r.indexed() && matches && !found[r] {
				t.Fatalf("%q is misjudged on %q", r.pattern.source, sample)
			}
		}
	})
}

func TestHostsInArguments(t *testing.T) {
	p := load(t, `{"tools": {"allow": "*"}, "network": {"allow": ["Good.test", "*.cdn.test", "10.0.0.0/8", "::1"], "unknown": "deny"}}`)
	for verdict, cases := range map[Verdict][][2]string{
		Allow: {
			{"url", "https://good.test/a?b#c"}, {"url", "HTTP://GOOD.TEST.:8080"}, {"url", "https://u@a.b.cdn.test"}, {"url", "http://10.1.2.3/"},
			{"url", "http://[::1]:80/"}, {"host", "good.test:22"}, {"host", "::1"}, {"url", "good.test/a"}, {"url", "/relative"}, {"uri", "file:///a/b"},
			{"body", "see (https://good.test), or [this](https://good.test/a)."}, {"body", `<a href="https://good.test">x.y</a>`},
			{"body", "https://good.test\nis the place to go"}, {"body", "main.go and a.b@example.org; note: http is old"}, {"repo", "git@good.test:a/b.git"},
			{"url", "https://good.test/a b"}, {"body", "links start with https:// and so on"},
		},
		Deny: {
			{"url", "https://evil.test"}, {"body", "see https://good.test and http://evil.test."}, {"url", "https://good.test.evil.test"},
			{"url", "https://good.test@evil.test"}, {"url", "https://good.test:x@evil.test"}, {"url", `https://evil.test\@good.test`},
			{"url", `https://good.test\@evil.test`}, {"url", "https://evil.test#@good.test"}, {"url", "https://good.test\n.evil.test"},
			{"a", "https://good.test\t.evil.test"}, {"url", "https://good.test @evil.test"}, {"url", "https://good.test'.evil.test"},
			{"url", "https://good.test。evil.test"}, {"url", "https://good.test%2eevil.test"}, {"a", "https:evil.test"}, {"a", `https:\\evil.test`},
			{"a", "ht\ntps:evil.test"}, {"url", "//evil.test/a"}, {"baseUrl", "evil.test/?u=https://good.test"}, {"HOST", "evil.test"},
			{"url", "https://cdn.test"}, {"url", "https://xcdn.test"}, {"url", "http://2130706433"}, {"a", "postgres://u@evil.test/db"},
			{"repo", "git@evil.test:a/b.git"}, {"url", "https://good.test/?next=https://evil.test"}, {"url", "https://" + strings.Repeat("a", 3000) + "@evil.test"},
			{"url", "https://good.test<@evil.test"}, {"url", "https://!.evil.test"},
		},
	} {
		for _, c := range cases {
			if d := p.Decide(call("t", fmt.Sprintf(`{%q:[%s]}`, c[0], jsonscan.AppendQuote(nil, c[1])))); d.Verdict != verdict {
				t.Errorf("%.80q: %s (%s)", c, d.Verdict, d.Reason)
			}
		}
	}
	want(t, p.Decide(Action{Origin: Hook, Tool: "Bash", Hosts: []string{"evil.test"}}), Deny, "network.unknown")
	want(t, load(t, `{"tools": {"allow": "*"}}`).Decide(call("t", `{"url":"https://evil.test"}`)), Allow, "tools.allow")
}

// No arguments may satisfy a test in an allow rule and slip past it in a deny rule.
func FuzzArguments(f *testing.F) {
	f.Add(`{"a":["/x/y",{"b":1e2}],"A":"file://h/x/%2e"}`)
	f.Add(`{"a":{"b":"https://u@[::1]:8\\@x"},"url":"//"}`)
	network := load(f, `{"tools": {"allow": "*"}, "network": {"unknown": "ask"}, "spend": {"tool": "t", "amount": "a.b"}}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		if !jsontext.Value(arguments).IsValid() {
			return
		}
		for _, test := range []string{`"inside": "/x"`, `"outside": "/x"`, `"at_most": 5`, `"glob": "*y"`, `"not_equals": "x"`, `"pattern": "xyz"`} {
			fits(t, `"argument": "a", `+test, call("t", arguments))
			fits(t, `"argument": "a.b", `+test, call("t", arguments))
		}
		network.Decide(call("t", arguments))
	})
}

// The needles are only a short cut: they never rule out what a glob matches.
func TestNeedlesHideNoMatch(t *testing.T) {
	letters := []string{"a", "B", "ſ", "s", "/", ".", " "}
	text := func(t *rapid.T, pieces []string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "text"), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			source := text(t, append(letters, "*", "*", "?", "[aB]", `\a`, "{a,sB}", "**/"))
			g, err := compileGlob(source)
			if err != nil {
				t.Fatal(err)
			}
			name := toolName{text(t, letters), text(t, letters)}
			if tools := newToolGlob(source, g); tools.covers(name.server, name.tool) && !containsOne(name.haystack(), tools.needles) {
				t.Fatalf("%q covers %q, which has none of %q", source, name, tools.needles)
			}
		}
	})
}

func TestRulesOnManyArgumentsShareOnePass(t *testing.T) {
	p := load(t, `{"tools": {"allow": "*"}, "rules": [
		{"id": "deep", "verdict": "deny", "argument": "o.file_path", "equals": "x"},
		{"id": "deeper", "verdict": "ask", "argument": "o.p.q", "above": 5},
		{"id": "flat", "verdict": "deny", "argument": "n", "glob": "*.env"}]}`)
	for arguments, rule := range map[string]string{
		`{"o":{"filePath":"y","p":{"q":5}},"n":"a"}`: "tools.allow",
		`{"O":[{"p":1},{"FILE_PATH":"x"}]}`:          "deep",
		`{"o.p":{"q":6}}`:                            "deeper",
		`{"o":{"p":"{\"q\":1}"}}`:                    "deeper",
		`{"z":{"n":"a.env"},"o":{"n":"a.env"}}`:      "tools.allow",
		`{"n":"a%2eENV"}`:                            "flat",
	} {
		if d := p.Decide(call("t", arguments)); d.Rule != rule {
			t.Errorf("%s: rule %s, want %s", arguments, d.Rule, rule)
		}
	}
}

func TestHugeArgumentsAreDoubtedInBoundedMemory(t *testing.T) {
	p := load(t, `{"tools": {"allow": "*"}, "rules": [
		{"id": "text", "verdict": "deny", "pattern": "forbidden"}, {"id": "path", "verdict": "deny", "argument": "p", "inside": "/etc"}]}`)
	list := func(element string, n int) Action {
		return call("t", `{"p":[`+strings.Repeat(element+",", n-1)+element+`]}`)
	}
	want(t, p.Decide(list(`"/a"`, maxValues)), Allow, "tools.allow")
	for _, a := range []Action{list(`"/a"`, 2<<20), list(`"/%41\\/./`+strings.Repeat("a", 1<<19)+` "`, 64)} {
		if took := testkit.Allocated(func() { want(t, p.Decide(a), Deny, "path") }); took > 12*len(a.Arguments) {
			t.Errorf("%d bytes of arguments took %d", len(a.Arguments), took)
		}
	}
}

// A rule on an argument looks for needles first, and that never changes its outcome.
func TestConditionsAgreeWithoutNeedles(t *testing.T) {
	letters := []string{"ask", "ASK", "a", "ſ", "\u212a", "İ", "é", "\xff", "/", "../", "%61", `\`, "~/", " ", "\n"}
	text := func(t *rapid.T, pieces ...string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "text"), "")
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			v := &value{kind: '"', text: text(t, letters...), args: &arguments{action: &Action{Dir: "/ask"}}}
			source := text(t, "ask", "aſk", "É", "(?i)", "(?i)", "|", "(ask)?", "(sk|)", `\x61sk`, `\Qask\E`, "^", ".")
			p, _, err := parsePattern(source)
			if err != nil || (matchesPattern(p)(v) == yes) != regexp.MustCompile(source).MatchString(v.text) {
				t.Fatalf("%q is misjudged on %q: %v", source, v.text, err)
			}
			source = text(t, "ask", "AS", "k", "É", "/", "*", "*", "**/", "?", "[a/]", `\a`, "{ask,}")
			if g, err := compileGlob(source); err == nil && !containsOne(v.asHaystack(), g.needles()) &&
				slices.ContainsFunc(slices.Concat(v.readings(), v.asPaths()), func(s string) bool { return g.matchFold(expandHome(s)) || g.match(s) }) {
				t.Fatalf("%q matches %q, which has none of %q", source, v.text, g.needles())
			}
		}
	})
}
