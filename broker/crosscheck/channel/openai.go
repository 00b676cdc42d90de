package channel

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"postern/broker/crosscheck/report"
)

func (t Target) sendOpenAI(ctx context.Context, prompt Prompt) (Reply, *report.Failure) {
	if os.Getenv("OPENAI_API_KEY") == "" {
		return Reply{}, report.Failf(report.Unavailable, "OPENAI_API_KEY is not set; set it, or use the codex channel, which has a login")
	}
	var call exchange
	options := append(openai.DefaultClientOptions(), option.WithHTTPClient(call.client()))
	if t.BaseURL != "" {
		options = append(options, option.WithBaseURL(t.BaseURL))
	}
	service := responses.NewResponseService(options...)
	params := responses.ResponseNewParams{
		Model: t.Model, Store: openai.Bool(false), Instructions: openai.String(prompt.System),
		Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(userText)},
		Text: responses.ResponseTextConfigParam{Format: responses.ResponseFormatTextConfigUnionParam{
			OfJSONSchema: &responses.ResponseFormatTextJSONSchemaConfigParam{Name: "answer", Schema: prompt.schema(), Strict: openai.Bool(true)},
		}},
	}
	response, err := service.New(ctx, params, option.WithRequestBody("application/json", prompt.body(params)))
	if failure := call.failure(err); failure != nil {
		return Reply{}, failure
	} else if response == nil {
		return Reply{}, unfinished("")
	}
	reply := Reply{Model: response.Model, Usage: report.Usage{InputTokens: response.Usage.InputTokens, OutputTokens: response.Usage.OutputTokens}}
	if response.Status != responses.ResponseStatusCompleted {
		return reply, unfinished(cmp.Or(response.IncompleteDetails.Reason, response.Error.Message, string(response.Status)))
	}
	for _, item := range response.Output {
		if item.Type != "message" {
			continue
		}
		reply.Text = "" // the last message is the answer
		for _, part := range item.Content {
			if part.Type == "refusal" {
				return reply, unfinished("refusal")
			}
			reply.Text += part.Text
		}
	}
	return reply, nil
}

// sendCompatible reads nothing from the environment, so OpenAI's key never
// reaches another host.
func (t Target) sendCompatible(ctx context.Context, prompt Prompt) (Reply, *report.Failure) {
	var call exchange
	options := []option.RequestOption{option.WithHTTPClient(call.client()), option.WithBaseURL(t.BaseURL)}
	if t.APIKey != "" {
		options = append(options, option.WithAPIKey(t.APIKey))
	}
	service := openai.NewChatCompletionService(options...)
	params := openai.ChatCompletionNewParams{
		Model:    t.Model,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(prompt.System), openai.UserMessage(userText)},
		ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &openai.ResponseFormatJSONSchemaParam{
			JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Schema: prompt.schema(), Strict: openai.Bool(true)},
		}},
	}
	completion, err := service.New(ctx, params, option.WithRequestBody("application/json", prompt.body(params)))
	if (call.status == http.StatusBadRequest || call.status == http.StatusUnprocessableEntity) &&
		(bytes.Contains(call.body, []byte("response_format")) || bytes.Contains(call.body, []byte("json_schema"))) {
		// Not every endpoint takes a schema. The prompt describes it too.
		params.ResponseFormat = openai.ChatCompletionNewParamsResponseFormatUnion{}
		completion, err = service.New(ctx, params, option.WithRequestBody("application/json", prompt.body(params)))
	}
	if failure := call.failure(err); failure != nil {
		return Reply{}, failure
	} else if completion == nil || len(completion.Choices) == 0 {
		return Reply{}, unfinished(cmp.Or(call.errorMessage(), "no choices")) // routers report errors with status 200
	}
	choice := completion.Choices[0]
	reply := Reply{choice.Message.Content, completion.Model, report.Usage{InputTokens: completion.Usage.PromptTokens, OutputTokens: completion.Usage.CompletionTokens}}
	// Hosts of open models have their own words for a natural end.
	finished := slices.Contains([]string{"stop", "eos", "eos_token"}, choice.FinishReason) || finishedTurn(choice.FinishReason)
	if !finished || choice.Message.Refusal != "" {
		return reply, unfinished(cmp.Or(choice.Message.Refusal, choice.FinishReason))
	}
	return reply, nil
}
