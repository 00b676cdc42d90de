package secrets

import (
	stdbase64 "encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"postern/internal/jsonscan"
	_ "postern/internal/testkit"
)

// generated returns n characters of a class, the same for the same seed.
func generated(seed uint64, c class, n int) string {
	source := rand.New(rand.NewPCG(seed, 1))
	out := make([]byte, 0, n)
	for len(out) < n {
		if b := byte(source.IntN(128)); classes[b]&c != 0 {
			out = append(out, b)
		}
	}
	return string(out)
}

func pem(label string, lines int) string {
	text := "-----BEGIN " + label + "-----\n"
	for i := range lines {
		text += generated(uint64(i), alnum|plusSlash, 64) + "\n"
	}
	return text + "AbC=\n-----END " + label + "-----"
}

type sample struct{ rule, secret string }

// samples follow the providers' formats, not the table of patterns.
func samples(seed uint64) []sample {
	g := func(c class, n int) string { return generated(seed+uint64(n), c, n) }
	const smallHex = digit | lowerHex
	return []sample{
		{"aws-access-key", "AKIA" + g(upper|digit, 16)},
		{"aws-access-key", "ASIA" + g(upper|digit, 16)},
		{"gcp-api-key", "AIza" + g(urlSafe, 35)},
		{"google-oauth-secret", "GOCSPX-" + g(urlSafe, 28)},
		{"google-oauth-token", "ya29." + g(urlSafe, 160)},
		{"azure-client-secret", g(alnum, 3) + "8Q~" + g(urlSafe, 34)},
		{"digitalocean-token", "dop_v1_" + g(smallHex, 64)},
		{"databricks-token", "dapi" + g(smallHex, 32)},
		{"supabase-key", "sbp_" + g(smallHex, 40)},
		{"github-token", "ghp_" + g(alnum, 36)},
		{"github-token", "ghs_" + g(alnum, 36)},
		{"github-token", "github_pat_" + g(alnum, 22) + "_" + g(alnum, 59)},
		{"gitlab-token", "glpat-" + g(urlSafe, 20)},
		{"gitlab-token", "glpat-" + g(urlSafe, 27) + ".01." + g(lower|digit, 9)},
		{"atlassian-token", "ATATT3" + g(urlSafe, 177) + "=" + g(digit|upperHex, 8)},
		{"npm-token", "npm_" + g(alnum, 36)},
		{"pypi-token", "pypi-AgEIcHlwaS5vcmc" + g(urlSafe, 120)},
		{"rubygems-token", "rubygems_" + g(smallHex, 48)},
		{"docker-token", "dckr_pat_" + g(urlSafe, 27)},
		{"anthropic-key", "sk-ant-api03-" + g(urlSafe, 93) + "AA"},
		{"openai-key", "sk-proj-" + g(urlSafe, 156)},
		{"openai-key", "sk-" + g(alnum, 48)},
		{"openrouter-key", "sk-or-v1-" + g(smallHex, 64)},
		{"huggingface-token", "hf_" + g(letter, 34)},
		{"groq-key", "gsk_" + g(alnum, 52)},
		{"xai-key", "xai-" + g(alnum, 80)},
		{"perplexity-key", "pplx-" + g(alnum, 48)},
		{"replicate-token", "r8_" + g(alnum, 37)},
		{"slack-token", "xoxb-" + g(digit, 12) + "-" + g(digit, 13) + "-" + g(alnum, 24)},
		{"slack-token", "xapp-1-" + g(upper|digit, 11) + "-" + g(digit, 13) + "-" + g(smallHex, 64)},
		{"telegram-token", g(digit, 10) + ":AA" + g(urlSafe, 33)},
		{"twilio-key", "SK" + g(smallHex, 32)},
		{"sendgrid-key", "SG." + g(urlSafe, 22) + "." + g(urlSafe, 43)},
		{"mailgun-key", "key-" + g(smallHex, 32)},
		{"mailchimp-key", g(smallHex, 32) + "-us14"},
		{"stripe-key", "sk_live_" + g(alnum, 99)},
		{"stripe-key", "rk_test_" + g(alnum, 24)},
		{"stripe-webhook-secret", "whsec_" + g(alnum, 32)},
		{"square-token", "sq0atp-" + g(urlSafe, 22)},
		{"shopify-token", "shpat_" + g(smallHex, 32)},
		{"notion-token", "ntn_" + g(digit, 11) + g(alnum, 35)},
		{"linear-key", "lin_api_" + g(alnum, 40)},
		{"figma-token", "figd_" + g(urlSafe, 40)},
		{"postman-key", "PMAK-" + g(smallHex, 24) + "-" + g(smallHex, 34)},
		{"sentry-token", "sntryu_" + g(smallHex, 64)},
		{"grafana-token", "glsa_" + g(alnum, 32) + "_" + g(smallHex, 8)},
		{"newrelic-key", "NRAK-" + g(upper|digit, 27)},
		{"pulumi-token", "pul-" + g(smallHex, 40)},
		{"terraform-token", g(alnum, 14) + ".atlasv1." + g(alnum, 67)},
		{"vault-token", "hvs." + g(urlSafe, 95)},
		{"doppler-token", "dp.pt." + g(alnum, 43)},
		{"age-key", "AGE-SECRET-KEY-1" + g(upper|digit, 58)},
		{"jwt", "eyJ" + g(urlSafe, 33) + ".eyJ" + g(urlSafe, 70) + "." + g(urlSafe, 43)},
		{"private-key", pem("RSA PRIVATE KEY", 25)},
		{"private-key", pem("OPENSSH PRIVATE KEY", 5)},
		{"private-key", pem("PGP PRIVATE KEY BLOCK", 9)},
		{"private-key", stdbase64.StdEncoding.EncodeToString([]byte(pem("EC PRIVATE KEY", 2)))},
	}
}

func marker(rule string) string { return markerOpen + rule + "]" }

func quote(text string) string { return string(jsonscan.AppendQuote(nil, text)) }

// encoders spell a string as JSON libraries do.
var encoders = []func(string) string{
	quote,
	func(text string) string { return strings.ReplaceAll(quote(text), "/", `\/`) },
	func(text string) string { return escapeAllBut(alnum|blank|dash|dot|underscore, text) },
}

func escapeAllBut(plain class, text string) string {
	out := []byte(`"`)
	for _, r := range text {
		if plain.has(r) && r != '\t' {
			out = append(out, byte(r))
		} else {
			out = fmt.Appendf(out, `\u%04X`, r)
		}
	}
	return string(out) + `"`
}

func unquote(t rapid.TB, literal string) (text string) {
	t.Helper()
	if err := json.Unmarshal([]byte(literal), &text); err != nil {
		t.Fatalf("%s: %v", literal, err)
	}
	return text
}

func TestSecretsAreRedactedAtAnyDepthOfJSON(t *testing.T) {
	odd := []string{`p"a\ss/w&rd<é>`, `&/"x9\n+q`, "密码是个秘密", "correct horse battery"}
	var env []string
	for _, value := range odd {
		env = append(env, "PASSWORD="+value)
	}
	scanner := New(env)
	rapid.Check(t, func(t *rapid.T) {
		all := samples(rapid.Uint64().Draw(t, "seed"))
		for _, value := range odd {
			all = append(all, sample{envRule, value})
		}
		before := rapid.SampledFrom([]string{"", "is ", "a\n", "a\t", "X=", `"`, "<b>", "é", "\x1b[31m", "a%3D", "("}).Draw(t, "before")
		after := rapid.SampledFrom([]string{"", "\nnext", `"`, " and", "</b>", ",", "é"}).Draw(t, "after")
		layers := rapid.SliceOfN(rapid.IntRange(0, 1), 0, 2).Draw(t, "layers")
		layers = append([]int{rapid.IntRange(0, 2).Draw(t, "innermost")}, layers...)
		for _, s := range all {
			text := before + s.secret + after
			for _, layer := range layers {
				text = encoders[layer](text)
			}
			out, rules := scanner.RedactJSON([]byte(text))
			got := string(out)
			for range layers {
				got = unquote(t, got)
			}
			if want := before + marker(s.rule) + after; got != want || !slices.Equal(rules, []string{s.rule}) {
				t.Fatalf("%s\ngot  %q %v\nwant %q", text, got, rules, want)
			}
			if rule, marked := scanner.FindJSON([]byte(text)); rule != s.rule || marked || !HasMarker(out) {
				t.Fatalf("%s: found %q, marker %v", text, rule, HasMarker(out))
			}
		}
	})
}

func TestEscapedLettersHideNothing(t *testing.T) {
	secret := "ghp_" + generated(1, alnum, 36)
	spellings := []string{escapeAllBut(0, secret)}
	for i := range secret {
		spellings = append(spellings, fmt.Sprintf(`"%s\u%04x%s"`, secret[:i], secret[i], secret[i+1:]))
	}
	for _, text := range spellings {
		if out, _ := New(nil).RedactJSON([]byte(text)); string(out) != quote(marker("github-token")) {
			t.Errorf("%s gave %s", text, out)
		}
	}
}

func TestContextGivesSecretsAway(t *testing.T) {
	value := generated(3, alnum, 20) + "/" + generated(4, alnum, 19)
	for _, c := range []struct{ text, secret, rule string }{
		{"aws_secret_access_key = @@\n", value, namedRule},
		{`{"SecretAccessKey": "@@"}`, value, namedRule},
		{"export DD_API_KEY='@@'", generated(5, digit|lowerHex, 32), namedRule},
		{"https://example.org/?access_token=@@&page=2", value, namedRule},
		{"client_secret: @@", value, namedRule},
		{"DB_PASSWORD=@@\n", generated(9, alnum, 9) + "&#" + generated(10, alnum, 4), namedRule},
		{"SECRET_KEY = '@@'", value + "(@;%)" + value, namedRule},
		{"AWS_SECRET_ACCESS_KEY=@@", value + "KEY", namedRule},
		{"SERVICE_TOKEN=@@", value, namedRule},
		{"Server=db;Password=@@;Encrypt=true", generated(9, alnum, 14) + "!", namedRule},
		{"<password>@@</password>", value, namedRule},
		{`{"name": "DB_PASSWORD", "value": "@@"}`, value, namedRule},
		{"- name: API_KEY\n  value: @@\n", value, namedRule},
		{`{"auth": "@@"}`, stdbase64.StdEncoding.EncodeToString([]byte("me:open sesame")), authRule},
		{"Authorization: Bearer @@.", value, authRule},
		{"Authorization: Basic @@", stdbase64.StdEncoding.EncodeToString([]byte("me:open sesame")), authRule},
		{"postgres://app:@@@db.internal:5432/app", "s3cr@t:pw!", passwordRule},
		{"redis://:@@@cache", "hunter2", passwordRule},
		{"AccountName=a;AccountKey=@@;Suffix=b", generated(6, alnum|plusSlash, 86) + "==", "azure-key"},
		{"https://hooks.slack.com/services/@@", "T01234567/B01234567/" + generated(7, alnum, 24), "slack-webhook"},
		{"cut short: @@\n[truncated]", pem("PRIVATE KEY", 9)[:27+3*65], keyRule},
		{"1\t@@\n", strings.ReplaceAll(pem("PRIVATE KEY", 3), "\n", "\n  12\t"), keyRule},
		{strings.Repeat("x", 200) + "@@", "ghp_" + generated(8, alnum, 36), "github-token"},
	} {
		for _, encode := range encoders {
			out, _ := New(nil).RedactJSON([]byte(encode(strings.Replace(c.text, "@@", c.secret, 1))))
			if got, want := unquote(t, string(out)), strings.Replace(c.text, "@@", marker(c.rule), 1); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestOrdinaryTextStaysUntouched(t *testing.T) {
	scanner := New([]string{"HOME=/home/someone", "PWD=/srv/project", "POSTGRES_PASSWORD=postgres", "TOKEN_FILE=/run/token"})
	image := generated(1, alnum|plusSlash, 300)
	for _, text := range []string{
		"commit " + generated(1, digit|lowerHex, 40),
		"sha256:" + generated(2, digit|lowerHex, 64),
		"id 123e4567-e89b-42d3-a456-426614174000",
		`"integrity": "sha512-` + generated(3, alnum|plusSlash, 86) + `=="`,
		"golang.org/x/sys v0.1.0 h1:" + generated(4, alnum|plusSlash, 43) + "=",
		image + "/AKIA" + generated(5, upper, 16) + "+" + image,
		generated(6, alnum|plusSlash, 4<<20),
		`{"nextPageToken": "` + generated(7, alnum, 40) + `", "key": "` + generated(8, alnum, 40) + `"}`,
		`if line == "-----BEGIN PRIVATE KEY-----" { read(until("-----END PRIVATE KEY-----")) }`,
		pem("CERTIFICATE", 9), pem("PUBLIC KEY", 3),
		"task-admin-settings-page-header-title risk-assessment-for-the-new-product-launch",
		"postgres://user:password@localhost postgres://u:${PASSWORD}@db http://host:8080?to=me@example.org",
		"apiKey = process.env.SOME_SERVICE_API_KEY; secret = loadSecretFromEnvironmentV2()",
		"Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE, Basic understanding",
		`PrivateKey: testEd25519PrivateKey, password = form.newPassword2; PASSWORD=$DB2_PASSWORD_V1 {"password": "Passwort vergessen?", "auth": "authorizationCode"}`,
		`{"password": "$2b$12$` + generated(9, alnum, 53) + `"} PAGE_TOKEN=` + generated(9, alnum, 30) + " USDC_TOKEN=0x" + generated(9, hex, 40),
		"/home/someone /srv/project /run/token postgres",
	} {
		in := []byte(quote(text))
		if out, rules := scanner.RedactJSON(in); rules != nil || &out[0] != &in[0] {
			t.Errorf("%.120s matched %v", text, rules)
		}
	}
}

func TestJSONKeepsItsShape(t *testing.T) {
	one, two := "ghp_"+generated(1, alnum, 36), "ghp_"+generated(2, alnum, 36)
	lines, _ := json.Marshal(strings.Split(pem("PRIVATE KEY", 1), "\n"))
	m, key := marker("github-token"), quote(marker(keyRule))
	for text, want := range map[string]string{
		`{"` + one + `":1, "` + two + `":2.50}`: `{"` + m + `":1, "` + m + `#2":2.50}`,
		`{"pin":73914682,"n":1739146820}`:       `{"pin":"` + marker(envRule) + `","n":1739146820}`,
		string(lines):                           "[" + key + "," + key + "," + key + "," + key + "]",
	} {
		if out, _ := New([]string{"PIN_SECRET=73914682"}).RedactJSON([]byte(text)); string(out) != want {
			t.Errorf("got %s, want %s", out, want)
		}
	}
}

func TestTextInABlobIsRedacted(t *testing.T) {
	encode, token := stdbase64.StdEncoding.EncodeToString, "ghp_"+generated(1, alnum, 36)
	for content, want := range map[string]string{
		"A=???>>>\nB=" + token:                    "A=???>>>\nB=" + marker("github-token"),
		"AB=" + token + "\nC=passed-value":        "AB=" + marker("github-token") + "\nC=" + marker(envRule),
		"A=" + token + strings.Repeat("\n.", 999): "A=" + marker("github-token") + strings.Repeat("\n.", 999),
		pem("PRIVATE KEY", 3):                     marker(keyRule),
		"caf\xe9=" + token:                        "caf\xe9=" + marker("github-token"),
		"\x01é\x1b[0m " + token:                   "\x01é\x1b[0m " + marker("github-token"),
		"\x89PNG\r\n\x1a\n " + token:              "\x89PNG\r\n\x1a\n " + token,
		"\ufeffA=" + token:                        "\ufeffA=" + marker("github-token"),
		"\xff\xfe" + wide("A="+token):             "\ufeffA=" + marker("github-token"),
		"\xfe\xff\x00" + wide("A="+token) + "\n":  "\ufeffA=" + marker("github-token") + "\n",
		"\xff\xfe" + wide("nothing secret"):       "\xff\xfe" + wide("nothing secret"),
		"nothing secret here":                     "nothing secret here",
		"\x89PNG\x00 " + token:                    "\x89PNG\x00 " + token,
	} {
		for _, spell := range encoders {
			text := `{"uri":"file:///a", "blob": ` + spell(encode([]byte(content))) + `}`
			out, rules := New([]string{"A_KEY=passed-value"}).RedactJSON([]byte(text))
			var resource struct {
				Blob []byte `json:"blob"`
			}
			if err := json.Unmarshal(out, &resource); err != nil || string(resource.Blob) != want || slices.Contains(rules, blobRule) {
				t.Errorf("%.60q became %.60q by %v: %v", content, resource.Blob, rules, err)
			}
			if changed := content != want; HasMarker(out) != changed || !changed && string(out) != text {
				t.Errorf("%.60q became %.100s", content, out)
			}
			if nested, _ := New([]string{"A_KEY=passed-value"}).RedactJSON([]byte(quote(text))); unquote(t, string(nested)) != string(out) {
				t.Errorf("%.60q, in JSON inside a string, became %.100s", content, nested)
			}
		}
	}
}

func TestTooManySecretsWithholdTheWholeText(t *testing.T) {
	const login = "://a:" + "hunter2x@ "
	scanner := New(nil)
	if _, rules := scanner.RedactText([]byte(strings.Repeat(login, maxMatches))); !slices.Equal(rules, []string{passwordRule}) {
		t.Errorf("at the limit: %v", rules)
	}
	text := []byte(`{"a":"` + strings.Repeat(login, maxMatches+1) + marker("jwt") + `"}`)
	plain, _ := scanner.RedactText(text)
	asJSON, _ := scanner.RedactJSON(text)
	rule, marked := scanner.FindJSON(text)
	if string(plain) != marker(TooMany) || string(asJSON) != quote(marker(TooMany)) || rule != TooMany || !marked {
		t.Errorf("got %.60s, %.60s, %s, %v", plain, asJSON, rule, marked)
	}
}

func TestLinesCatchAKeyAcrossLines(t *testing.T) {
	stream := New(nil).Lines()
	var got string
	for line := range strings.Lines("starting\n" + pem("RSA PRIVATE KEY", 2) + "\nready\n") {
		out, _ := stream.Redact([]byte(line))
		got += string(out)
	}
	if want := "starting\n-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat(marker(keyRule)+"\n", 4) + "ready\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPartsOfAVariableAreRedacted(t *testing.T) {
	scanner := New([]string{"DATABASE_URL=postgres://app:tr0ub4dor@db/app", "Authorization=Bearer opaque-value", "API_KEY=a b&c=d/e"})
	out, _ := scanner.RedactText([]byte("tr0ub4dor opaque-value a+b%26c%3Dd%2Fe"))
	if m := marker(envRule); string(out) != m+" "+m+" "+m {
		t.Errorf("got %s", out)
	}
}

func TestManyVariablesAreAllFound(t *testing.T) {
	var env []string
	for i := range 600 {
		env = append(env, "TOKEN="+generated(uint64(i), alnum, 12))
	}
	scanner := New(env)
	for _, entry := range env {
		if out, _ := scanner.RedactText([]byte(entry)); string(out) != "TOKEN="+marker(envRule) {
			t.Fatalf("got %s", out)
		}
	}
}

func TestLooksSecret(t *testing.T) {
	for entry, want := range map[string]bool{
		"API_KEY=abc123def": true, "PGPASSWORD=hunter2": true, "x-api-key=abcdefgh": true, "githubToken=abcdefgh1": true,
		"ANY=ghp_" + generated(1, alnum, 36): true, "SECRET=/" + generated(1, alnum, 39): true,
		"API_KEY=${API_KEY}": false, "API_KEY=your-key": false, "Authorization=Bearer ${env:T}": false, "TOKEN=$TOKEN_2": false,
		"PWD=/srv/app": false, "SSH_AUTH_SOCK=/tmp/agent.1": false, "KEY_ID=abc123def": false, "MAX_TOKENS=100000": false,
		"GOOGLE_APPLICATION_CREDENTIALS=/etc/sa.json": false, "KEYBOARD=dvorak-intl": false, "AUTH=true": false,
	} {
		if name, value, _ := strings.Cut(entry, "="); LooksSecret(name, value) != want {
			t.Errorf("%s: want %v", entry, want)
		}
	}
}

func TestHasMarker(t *testing.T) {
	for text, want := range map[string]bool{
		`"a [REDACTED:jwt] b"`: true, `"\u005bREDACTED:jwt]"`: true, `"[REDACTED\u003ajwt\u005d"`: true,
		`"[REDACTED]"`: false, `"[REDACTED:rule]"`: false, `"[REDACTED:"`: false, `\u00`: false,
	} {
		if HasMarker([]byte(text)) != want {
			t.Errorf("%s: want %v", text, want)
		}
	}
}

// Valid JSON stays valid, and changes exactly when a rule is named.
func TestMarkerIsFoundInWrappedBase64(t *testing.T) {
	for offset := range 3 {
		for word, want := range map[string]bool{marker("jwt"): true, "[REDACTOR:jwt]": false} {
			encoded := stdbase64.StdEncoding.EncodeToString([]byte("ABC="[:1+offset] + word))
			for cut := range len(encoded) {
				for _, spell := range encoders {
					if text := spell(encoded[:cut] + "\r\n" + encoded[cut:]); HasMarker([]byte(text)) != want {
						t.Errorf("%s: want %v", text, want)
					}
				}
			}
		}
	}
}

func FuzzRedactJSON(f *testing.F) {
	for _, s := range samples(1) {
		f.Add([]byte(`{"a":["x\n\\",` + quote(quote(s.secret)) + `]}`))
	}
	f.Add([]byte(`{"blob":"dGVzdDEyMzQgdGVzdDEyMzQ=","a":"\"blob\":\"dGVzdDEyMzQ\""}`))
	f.Add([]byte(quote(wide("a\\\"test1234\n") + quote(wide("\\test1234")))))
	f.Add([]byte(`["te\u001b[0mst\\u001B[K1234\u001b[m","a\\\u001b[m\",\"b"]`))
	f.Add([]byte(`["\test\u0031","a\\\"","b","c",12345678,"://a:b@"]`))
	scanner := New([]string{"A_KEY=test1234", `B_KEY=a\","b`, `C_KEY=","c",`, "D_KEY=12345678", `E_KEY=abcdef\`, "F_KEY=u0031234"})
	f.Fuzz(func(t *testing.T, text []byte) {
		scanner.Lines().Redact(text)
		HasMarker(text)
		if !jsontext.Value(text).IsValid() {
			return
		}
		out, rules := scanner.RedactJSON(text)
		if !jsontext.Value(out).IsValid(jsontext.AllowInvalidUTF8(true)) || (rules == nil) != (string(out) == string(text)) {
			t.Fatalf("%s gave %s %v", text, out, rules)
		}
	})
}
