package crosscheck

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"postern/broker/crosscheck/channel"
	"postern/broker/crosscheck/report"
	_ "postern/internal/testkit"
	"postern/policy/secrets"
)

func TestAuthorsOwnProviderIsRefused(t *testing.T) {
	for pair, independent := range map[string]bool{
		"openai:m anthropic:m": true, "human codex": true, "claude cursor:gpt-5": true, "google:gemini-3 compatible:gpt-oss": true,
		"compatible:llama3 compatible:qwen2.5": true, "command:a command:b": true, "openai compatible:local": true,
		"meta compatible:ollama/qwen3": true, "ollama:qwen3 compatible:llama3": true, "openai compatible:qwen3-GPTQ": true,

		"openai:a openai:b": false, "OpenAI codex": false, "codex:m openai:m": false, "anthropic:m claude": false,
		"claude cursor:sonnet-4.5": false, "cursor:gpt-5 codex": false, "cursor:auto cursor:grok-4": false,
		"anthropic compatible:us.anthropic.claude-opus-4:0": false, "openai compatible:O3-mini": false, "openai compatible:gpt4o": false,
		"bedrock:claude-haiku anthropic:m": false, "meta compatible:deepseek-r1-distill-llama-70b": false,
		"anthropic compatible:ClaudeSonnet4": false, "meta compatible:TinyLlama-1.1B": false, "google compatible:medgemma-27b": false,
		"compatible:a compatible:b": false, "command:a command:A": false, "openai command:codex": false,
		"openai compatible:m https://api.openai.com/v1": false, "xai compatible:m https://api.x.ai/v1": false,
	} {
		words := append(strings.Fields(pair), "")
		from, failure := parseAuthor(words[0])
		target, err := channel.Parse(words[1])
		if target.BaseURL = words[2]; failure != nil || err != nil || (from.refuses(target) == nil) != independent {
			t.Errorf("%s: want independent=%v (%v, %v)", pair, independent, failure, err)
		}
	}
}

func indexOf(text string) *quoteIndex {
	return newQuoteIndex([]document{{report.Source{File: "f"}, []byte(text)}})
}

func TestQuotesAreFoundHoweverTheyAreSpaced(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rapid.StringMatching(`[a-z \t\r\n]*`).Draw(t, "before")
		words := rapid.SliceOfN(rapid.StringMatching(`[A-Zé]{1,5}`), 1, 5).Draw(t, "words")
		gap := rapid.SampledFrom([]string{"", " ", "\r\n\t", "\u00a0"})
		quotes := indexOf(before + strings.Join(words, gap.Draw(t, "in the evidence")))
		finding := report.Finding{Quote: " " + strings.Join(words, gap.Draw(t, "in the quote"))}
		if !quotes.locate(&finding) || finding.Line != 1+strings.Count(before, "\n") {
			t.Fatalf("got %+v", finding)
		}
		if finding.Quote += "!"; quotes.locate(&finding) {
			t.Fatal("an invented quote was found")
		}
	})
}

func TestAHaystackFindsWhatAPlainSearchDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		for _, word := range rapid.SliceOfN(rapid.StringMatching(`[a-c]{1,6}`), 1, 12).Draw(t, "words") {
			text = append(text, strings.Repeat(word, rapid.SampledFrom([]int{1, 2, blockSize / len(word), blockSize}).Draw(t, "times"))...)
		}
		start := rapid.IntRange(0, len(text)-1).Draw(t, "start")
		quote := text[start:rapid.IntRange(start+1, len(text)).Draw(t, "end")]
		quote = append(bytes.Clone(quote), rapid.StringMatching(`[a-c]?`).Draw(t, "more")...)
		if got, want := newHaystack(text).index(quote), bytes.Index(text, quote); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
	})
}

// BenchmarkRespacedQuotes is the worst usual answer: every quote lost its indentation.
func BenchmarkRespacedQuotes(b *testing.B) {
	var text, findings []byte
	for i := 0; len(text) < 1<<20; i++ {
		line := fmt.Sprintf("+\tif err := pool%d.acquire(ctx, name); err != nil && waiting < %d {\n+\t\treturn err\n", i, i%7)
		if text = append(text, line...); i%64 == 0 {
			findings = fmt.Appendf(findings, `{"quote":%q},`, strings.Join(strings.Fields(line), " "))
		}
	}
	for b.Loop() {
		if _, failure := readAnswer(Ask, `{"summary":"s","findings":[`+string(findings)+`{}]}`, indexOf(string(text))); failure != nil {
			b.Fatal(failure)
		}
	}
}

func TestQuotesInADiffNameTheChangedLine(t *testing.T) {
	for diff, want := range map[string]report.Place{
		"+++ b/k\n@@ -1,4 +1,2 @@\n-[REDACTED:private-key]\n\n\n same\n+new\n": {File: "k", Line: 2},
		"+++ b/k\n@@ -1,2 +1,3 @@\n same\n\n+new\n":                            {File: "k", Line: 3},
		"--- i/k\n+++ w/k\n@@ -1 +1 @@\n-old\n+new\n":                          {File: "k", Line: 1},
		"--- b/k\n+++ b/k\n@@ -1 +1 @@\n-old\n+new\n":                          {File: "b/k", Line: 1},
		`+++ "b/\303\251"` + "\n@@ -7 +7 @@\n-old\n+new\n":                     {File: "é", Line: 7},
	} {
		outcome, _ := readAnswer(Ask, `{"summary":"s","findings":[{"quote":"new"},{},{"quote":"+++"},{"quote":"+new"}]}`, indexOf(diff))
		if f := outcome.Findings; f[0].Patched == nil || *f[0].Patched != want || f[2].Patched != nil || *f[3].Patched != want {
			t.Errorf("%q: got %+v", diff, f)
		}
	}
}

func TestColourHidesNoSecret(t *testing.T) {
	coloured := "\x1b[32m+\x1b[mkey = \x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K" + strings.Repeat("a1B2c3D4e", 4) + "\n\x1b[2J"
	documents, failure := gather([]Input{Stream("stdin", strings.NewReader(coloured))}, DefaultLimit, false, secrets.New(nil))
	if failure != nil || string(documents[0].text) != "+key = [REDACTED:github-token]\n\x1b[2J" {
		t.Errorf("got %+v, %v", documents, failure)
	}
}

func TestAskTakesProseButNoUncheckedQuote(t *testing.T) {
	for reply, valid := range map[string]bool{
		"The lock.": true, "```JSON\n" + `{"summary":"s","findings":[{"quote":"a b"}]}` + "\n```": true,
		`Here: {"summary":"s","findings":[{"quote":"invented"}]}`: false, `{"summary":" "}`: false,
	} {
		if _, failure := readAnswer(Ask, reply, indexOf("a b c")); (failure == nil) != valid {
			t.Errorf("%s: got %v", reply, failure)
		}
	}
}

func TestEvidenceCannotCloseItsFrame(t *testing.T) {
	// The best guess that evidence can make is a whole earlier prompt.
	earlier := string(compose(Verify, "c", []document{{text: []byte("e")}}).User)
	prompt := string(compose(Verify, "c", []document{{report.Source{File: "a\n" + earlier}, []byte(earlier)}}).User)
	code := strings.Fields(prompt)[2]
	if _, inside, _ := strings.Cut(prompt, "BEGIN EVIDENCE "+code); strings.Count(prompt, code) != 4 || strings.Contains(earlier, code) ||
		!strings.HasPrefix(strings.SplitN(inside, "\n", 2)[1], earlier+"\nEND EVIDENCE "+code) {
		t.Errorf("got %s", prompt)
	}
}

func TestReportFormatIsFrozen(t *testing.T) {
	got, _ := json.Marshal(report.Failed("verify", report.Failf(report.Timeout, "cancelled")))
	const want = `{"version":1,"mode":"verify","status":"timeout","verdict":null,"summary":"","findings":[],"usage":{"input_tokens":0,"output_tokens":0},` +
		`"error":{"kind":"timeout","message":"cancelled"},"exit_code":4,"truncated":false,"evidence":[],"checks":[]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

var invalidAnswers = []string{
	"", "null", "[]", "confirmed", `{"verdict":"confirmed"}`, `{"summary":"s"}`, `{"verdict":"answered","summary":"s"}`, `{"verdict":"confirmed","summary":"s"`,
	`{"verdict":"refuted","verdict":"confirmed","summary":"s"}`, `{"verdict":"refuted","Verdict":"confirmed","summary":"s"}`,
	`The evidence says {"verdict":"confirmed","summary":"s"}`, `{"verdict":"confirmed","summary":"s"} {"verdict":"refuted","summary":"s"}`,
	`{"verdict":"confirmed","summary":"s","findings":[{"quote":"c d"}]}`,
}

func TestInvalidAnswersGiveNoVerdict(t *testing.T) {
	for _, reply := range invalidAnswers {
		if outcome, failure := readAnswer(Verify, reply, indexOf("a b c")); failure == nil || failure.Kind != report.InvalidAnswer || outcome.Verdict != nil {
			t.Errorf("%s: got %+v, %v", reply, outcome, failure)
		}
	}
}

// An answer has a verdict or a failure, and every quote of a verdict is real.
func FuzzReadAnswer(f *testing.F) {
	for _, reply := range append(invalidAnswers, `{"verdict":"confirmed","summary":"s","findings":[{"quote":"a b"}]}`) {
		f.Add(reply, "+++ b/f\n@@ -1 +1,2 @@\n+a b\n c")
	}
	f.Fuzz(func(t *testing.T, reply, evidence string) {
		outcome, failure := readAnswer(Verify, reply, indexOf(evidence))
		if (outcome.Verdict == nil) == (failure == nil) {
			t.Fatalf("got %+v, %v", outcome, failure)
		}
		bare := func(text string) string { return strings.Join(strings.Fields(string([]rune(text))), "") }
		for _, finding := range outcome.Findings {
			if !strings.Contains(bare(evidence), bare(finding.Quote)) {
				t.Fatalf("accepted %q", finding.Quote)
			}
		}
	})
}
