package crosscheck

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"postern/broker/crosscheck/channel"
	"postern/broker/crosscheck/report"
)

// families lists each maker of models, then the words that give its models,
// programs and hosts away, as patterns of [path.Match].
var families = [][]string{
	{"anthropic", "*claude*", "opus", "sonnet", "haiku"},
	{"openai", "gpt", "chatgpt", "codex", "o[1-9]", "davinci"},
	{"google", "*gemini*", "*gemma*", "generativelanguage"},
	{"meta", "*llama*"},
	{"mistral", "*mistral*", "mixtral", "codestral", "devstral", "magistral", "ministral", "pixtral"},
	{"xai", "grok"},
	{"deepseek", "deepseek*"},
	{"alibaba", "*qwen*", "qwq"},
	{"moonshot", "moonshotai", "kimi"},
	{"zhipu", "zai", "glm", "chatglm"},
	{"minimax"},
	{"cohere"},
	{"amazon", "nova", "titan"},
	{"microsoft", "phi"},
	{"nvidia", "nemotron"},
	{"cursor", "composer"},
}

// makersIn returns the makers that names show.
func makersIn(names ...string) (makers []string) {
	text := strings.ReplaceAll(strings.ToLower(strings.Join(names, " ")), "ollama", "") // it runs any maker's models
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, family := range families {
		if slices.ContainsFunc(words, func(word string) bool {
			if digit := strings.IndexFunc(word, unicode.IsDigit); digit > 1 {
				word = word[:digit] // gpt4o, llama3
			}
			return slices.ContainsFunc(family, func(pattern string) bool {
				matched, _ := path.Match(pattern, word)
				return matched
			})
		}) {
			makers = append(makers, family[0])
		}
	}
	return makers
}

// makersOf returns whoever stands behind a target, as far as its names show.
func makersOf(t channel.Target) []string {
	names := []string{t.Channel, t.Model, filepath.Base(t.Command)}
	// Only a maker's own host counts: a cloud's host serves the models of many.
	if address, err := url.Parse(t.BaseURL); err == nil && strings.Count(address.Hostname(), ".") == 2 {
		names = append(names, strings.Replace(address.Hostname(), "api.x.ai", "xai", 1))
	}
	return makersIn(names...)
}

// providerOf names a target's provider for a report.
func providerOf(t channel.Target) string {
	return append(makersOf(t), t.Channel)[0]
}

// author is who made a claim. The zero value is nobody, which only ask allows.
type author struct {
	text, channel, model string
	makers               []string
}

// parseAuthor reads PROVIDER[:MODEL].
func parseAuthor(text string) (author, *report.Failure) {
	name, model, _ := strings.Cut(strings.TrimSpace(text), ":")
	a := author{text, strings.ToLower(name), model, makersIn(name, model)}
	switch {
	case a.channel == "human",
		a.channel == channel.Command && model != "",
		a.channel == channel.Compatible && model != "",
		len(makersIn(name)) > 0, isReseller(a.channel) && len(a.makers) > 0:
		return a, nil
	case text == "":
		return a, report.Failf(report.InvalidInput, "the claim's author is unknown; name it with --from PROVIDER[:MODEL], or --from human")
	}
	return a, report.Failf(report.InvalidInput, "the author %q is unknown; give a provider such as anthropic, openai or google, compatible:MODEL, command:NAME or human", text)
}

func isReseller(name string) bool {
	return slices.Contains([]string{"azure", "bedrock", "vertex", "openrouter", "copilot", "ollama", "groq", "together", "fireworks"}, name)
}

// refuses says why a target may not check this author's work, or returns nil.
func (a author) refuses(t channel.Target) *report.Failure {
	makers := makersOf(t)
	if shared := slices.IndexFunc(makers, func(maker string) bool { return slices.Contains(a.makers, maker) }); shared >= 0 {
		return report.Failf(report.InvalidInput, "%s cannot check %s: both are the same provider, %s; choose another with --to", t, a.text, makers[shared])
	}
	sameName := a.model != "" && strings.EqualFold(a.model, t.Model)
	if sameName && (a.channel == t.Channel || len(a.makers) == 0 && len(makers) == 0) ||
		a.channel == channel.Compatible && t.Channel == channel.Compatible && (len(a.makers) == 0 || len(makers) == 0) {
		return report.Failf(report.InvalidInput, "%s cannot check %s: nothing shows that they are not the same provider; choose another with --to", t, a.text)
	}
	return nil
}

// Independent returns the targets that may check the work of PROVIDER[:MODEL],
// and why not if there is none.
func Independent(from string, targets []channel.Target) ([]channel.Target, *report.Failure) {
	a, failure := parseAuthor(from)
	if failure != nil {
		return nil, failure
	}
	kept := slices.DeleteFunc(slices.Clone(targets), func(t channel.Target) bool { return a.refuses(t) != nil })
	if len(kept) == 0 && len(targets) > 0 {
		return nil, a.refuses(targets[0])
	}
	return kept, nil
}
