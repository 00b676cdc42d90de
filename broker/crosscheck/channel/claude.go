package channel

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/broker/crosscheck/report"
)

func (p program) askClaude(ctx context.Context, model string, prompt Prompt) (Reply, *report.Failure) {
	// Even with no tools, an @PATH in the prompt makes the CLI send that file along.
	p.env = []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	return readResult(p.run(ctx, prompt.whole(), withModel([]string{
		"-p", "--output-format", "json", "--no-session-persistence", "--system-prompt", "You are an independent reviewer.",
		"--tools", "", "--strict-mcp-config", "--safe-mode", "--disable-slash-commands",
	}, model)...))
}

// cursorRules is the only way to switch Cursor's tools off.
const cursorRules = `{"permissions":{"allow":[],"deny":["Shell(*)","Read(**)","Read(/**)","Write(**)","Write(/**)","WebFetch(*)","Mcp(*:*)"]}}`

func (p program) askCursor(ctx context.Context, model string, prompt Prompt) (Reply, *report.Failure) {
	settings := filepath.Join(p.work, ".cursor")
	if err := cmp.Or(os.Mkdir(settings, 0o700), os.WriteFile(filepath.Join(settings, "cli.json"), []byte(cursorRules), 0o600)); err != nil {
		return Reply{}, report.Failf(report.Transport, "%v", err)
	}
	return readResult(p.run(ctx, prompt.whole(), withModel([]string{"-p", "--output-format", "json", "--trust", "--mode", "ask", "--workspace", p.work}, model)...))
}

// result is what the CLIs of Claude Code and Cursor print.
type result struct {
	Subtype    string         `json:"subtype"`
	IsError    bool           `json:"is_error"`
	Result     string         `json:"result"`
	Structured jsontext.Value `json:"structured_output"`
	StopReason string         `json:"stop_reason"`
	Usage      struct {
		Input        int64 `json:"input_tokens"`
		CacheWritten int64 `json:"cache_creation_input_tokens"`
		CacheRead    int64 `json:"cache_read_input_tokens"`
		Output       int64 `json:"output_tokens"`
	} `json:"usage"`
	Models map[string]jsontext.Value `json:"modelUsage"`
}

func readResult(out []byte, failure *report.Failure) (Reply, *report.Failure) {
	var results []result // with "verbose" in the user's settings, every message is listed
	if out = bytes.TrimSpace(out); !bytes.HasPrefix(out, []byte("[")) {
		out = slices.Concat([]byte("["), out, []byte("]"))
	}
	if err := json.Unmarshal(out, &results, jsontext.AllowInvalidUTF8(true)); err != nil || len(results) == 0 {
		if failure != nil && failure.Kind == report.Transport {
			failure = cliFailure(failure.Message)
		}
		return Reply{}, cmp.Or(failure, report.Failf(report.InvalidAnswer, "the CLI did not print its result: %s", out))
	}
	r := results[len(results)-1]
	reply := Reply{r.Result, strings.Join(slices.Sorted(maps.Keys(r.Models)), ","), report.Usage{
		InputTokens: r.Usage.Input + r.Usage.CacheWritten + r.Usage.CacheRead, OutputTokens: r.Usage.Output,
	}}
	structured := r.Structured.Kind() == '{'
	switch {
	case r.StopReason != "" && !finishedTurn(r.StopReason) && (!structured || r.StopReason != "tool_use"):
		return reply, unfinished(r.StopReason)
	case r.IsError || r.Subtype != "success":
		return reply, cliFailure(cmp.Or(r.Result, r.Subtype, "the CLI reported an error"))
	case structured:
		reply.Text = string(r.Structured)
	}
	return reply, failure
}
