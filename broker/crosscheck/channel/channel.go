// Package channel carries one prompt to a model and its reply back: through a
// provider's API, through a CLI that the user is logged into, or through any program.
package channel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"postern/broker/crosscheck/report"
)

// The channels.
const (
	Anthropic  = "anthropic"
	OpenAI     = "openai"
	Compatible = "compatible"
	Claude     = "claude"
	Codex      = "codex"
	Cursor     = "cursor"
	Command    = "command"
)

// maxReply bounds what a provider or a program may send back, in bytes.
const maxReply = 8 << 20

// Target is a checker and the way to it.
type Target struct {
	Channel string
	Model   string // for a command, its name
	BaseURL string // of an API; empty for the provider's own
	APIKey  string // of a compatible endpoint
	Command string // the absolute path of a command
}

func (t Target) String() string { return strings.TrimSuffix(t.Channel+":"+t.Model, ":") }

// IsAPI reports whether the target is reached over HTTP.
func (t Target) IsAPI() bool {
	return t.Channel == Anthropic || t.Channel == OpenAI || t.Channel == Compatible
}

// Parse reads CHANNEL[:MODEL].
func Parse(text string) (Target, error) {
	name, model, _ := strings.Cut(strings.TrimSpace(text), ":")
	t := Target{Channel: strings.ToLower(name), Model: model}
	switch all := []string{Anthropic, OpenAI, Compatible, Claude, Codex, Cursor, Command}; {
	case !slices.Contains(all, t.Channel):
		return t, fmt.Errorf("%q is not a channel; choose from %s", name, strings.Join(all, ", "))
	case t.Channel == Command && model == "":
		return t, fmt.Errorf("a command needs a name, as in command:NAME")
	case t.IsAPI() && model == "":
		return t, fmt.Errorf("%s needs a model, as in %[1]s:MODEL", t.Channel)
	case strings.HasPrefix(model, "-") || strings.ContainsAny(model, "\"%&<>|^\r\n"): // it goes on a command line
		return t, fmt.Errorf("%q is not a model's name", model)
	}
	return t, nil
}

// Reply is a model's whole answer. Beside a failure only its Usage counts.
type Reply struct {
	Text  string
	Model string // as the provider reports it, if it does
	Usage report.Usage
}

// Send asks the target. A failure may hold the checker's own words, whole and
// not yet safe to show. If ctx ends, the failure is that of the last attempt.
func (t Target) Send(ctx context.Context, prompt Prompt) (Reply, *report.Failure) {
	switch t.Channel {
	case Anthropic:
		return t.sendAnthropic(ctx, prompt)
	case OpenAI:
		return t.sendOpenAI(ctx, prompt)
	case Compatible:
		return t.sendCompatible(ctx, prompt)
	}
	return t.sendToProgram(ctx, prompt)
}

func unfinished(reason string) *report.Failure {
	return report.Failf(report.InvalidAnswer, "the answer was cut off or refused (%q)", reason)
}
