package channel

import (
	"context"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"postern/broker/crosscheck/report"
)

func (t Target) sendAnthropic(ctx context.Context, prompt Prompt) (Reply, *report.Failure) {
	const maxTokens = 16000 // thinking counts too
	var call exchange
	// Without a timeout of its own the SDK refuses long calls; ctx has the real one.
	options := []option.RequestOption{option.WithHTTPClient(call.client()), option.WithoutOpenTelemetry(), option.WithRequestTimeout(24 * time.Hour)}
	if t.BaseURL != "" {
		options = append(options, option.WithBaseURL(t.BaseURL))
	}
	client := anthropic.NewClient(options...)
	params := anthropic.MessageNewParams{
		Model: t.Model, MaxTokens: maxTokens,
		System:       []anthropic.TextBlockParam{{Text: prompt.System}},
		Messages:     []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(userText))},
		OutputConfig: anthropic.OutputConfigParam{Format: anthropic.JSONOutputFormatParam{Schema: prompt.schema()}},
	}
	message, err := client.Messages.New(ctx, params, option.WithRequestBody("application/json", prompt.body(params)))
	if failure := call.failure(err); failure != nil {
		return Reply{}, failure
	} else if message == nil {
		return Reply{}, unfinished("")
	}
	usage := message.Usage
	reply := Reply{Model: message.Model, Usage: report.Usage{
		InputTokens: usage.InputTokens + usage.CacheCreationInputTokens + usage.CacheReadInputTokens, OutputTokens: usage.OutputTokens,
	}}
	if !finishedTurn(string(message.StopReason)) {
		return reply, unfinished(string(message.StopReason))
	}
	for _, block := range message.Content {
		if block.Type == "text" {
			reply.Text += block.Text
		}
	}
	return reply, nil
}

func finishedTurn(stopReason string) bool {
	return stopReason == "end_turn" || stopReason == "stop_sequence"
}
