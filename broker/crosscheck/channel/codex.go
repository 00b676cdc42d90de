package channel

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/broker/crosscheck/report"
	"postern/internal/jsonedit"
)

// Codex has no one switch for its tools. They come from features, from other
// settings, and from each model's entry in its catalog.
var (
	codexFeatures = []string{
		"shell_tool", "unified_exec", "apps", "plugins", "multi_agent", "view_image", "browser_use", "computer_use", "image_generation",
		"hooks", "goals", "sleep_tool", "tool_suggest", "code_mode_host", "shell_snapshot", "unbounded_connection_retries",
	}
	codexSettings = []string{
		"web_search=disabled", "agents.enabled=false", "tools.experimental_request_user_input.enabled=false", "tools.update_plan.enabled=false",
		"approval_policy=never", "skills.include_instructions=false", "project_doc_max_bytes=0", "include_environment_context=false",
		"analytics.enabled=false", "check_for_update_on_startup=false",
	}
	codexModelTools = []string{"tool_mode", "multi_agent_version", "apply_patch_tool_type"}
)

func (p program) askCodex(ctx context.Context, model string, prompt Prompt) (Reply, *report.Failure) {
	settings, env, usual, err := codexConnection()
	if err != nil {
		return Reply{}, report.Failf(report.Unavailable, "%v", err)
	}
	p.env = env
	schema := filepath.Join(p.files, "schema.json")
	err = os.WriteFile(schema, []byte(prompt.Schema), 0o600)
	if catalog := p.toollessCatalog(ctx); catalog != nil && err == nil {
		file := filepath.Join(p.files, "models.json")
		settings, err = append(settings, "model_catalog_json="+jsonedit.Quote(file)), os.WriteFile(file, catalog, 0o600)
	}
	if err != nil {
		return Reply{}, report.Failf(report.Transport, "%v", err)
	}
	args := withModel([]string{
		"exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules", "-s", "read-only", "--output-schema", schema,
	}, model)
	for _, feature := range codexFeatures {
		args = append(args, "--disable", feature)
	}
	for _, setting := range append(settings, codexSettings...) {
		args = append(args, "-c", setting)
	}
	reply, failure := readEvents(p.run(ctx, prompt.whole(), append(args, "-")...))
	reply.Model = cmp.Or(model, usual) // Codex does not say
	return reply, failure
}

// toollessCatalog returns Codex's models without their tools, or nil if it
// prints none. Those tools then stay listed, but have no host to run in.
func (p program) toollessCatalog(ctx context.Context) []byte {
	var catalog struct {
		Models []map[string]jsontext.Value `json:"models"`
	}
	out, _ := p.run(ctx, nil, "debug", "models", "--bundled")
	if json.Unmarshal(out, &catalog) != nil || len(catalog.Models) == 0 {
		return nil
	}
	for _, model := range catalog.Models {
		if model == nil {
			return nil
		}
		for _, field := range codexModelTools {
			delete(model, field)
		}
		model["experimental_supported_tools"], model["supports_search_tool"] = jsontext.Value("[]"), jsontext.Value("false")
	}
	out, _ = json.Marshal(catalog)
	return out
}

type codexEvent struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
	Item struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"item"`
	Usage report.Usage `json:"usage"`
}

func readEvents(out []byte, failure *report.Failure) (reply Reply, _ *report.Failure) {
	completed, complaint := false, ""
	for line := range bytes.Lines(out) {
		var event codexEvent
		if json.Unmarshal(line, &event, jsontext.AllowInvalidUTF8(true)) != nil {
			continue
		}
		switch event.Type {
		case "turn.completed":
			completed, reply.Usage = true, event.Usage
		case "turn.failed":
			return reply, codexFailure(event.Error.Message)
		case "error": // also for a retry that goes on to succeed
			completed, complaint = false, event.Message
		}
		switch event.Item.Type {
		case "agent_message":
			reply.Text = event.Item.Text
		case "", "reasoning", "error", "todo_list":
		default:
			return reply, report.Failf(report.InvalidAnswer, "the model used a tool (%q), so its answer does not rest on the evidence alone", event.Item.Type)
		}
	}
	switch {
	case !completed && complaint != "":
		return reply, codexFailure(complaint)
	case failure != nil && failure.Kind == report.Transport:
		return reply, cliFailure(failure.Message)
	case failure == nil && !completed:
		return reply, unfinished("the turn did not complete")
	}
	return reply, failure
}

func codexFailure(message string) *report.Failure {
	if strings.Contains(message, "Incomplete response") {
		return unfinished(message)
	}
	return cliFailure(cmp.Or(message, "the turn failed"))
}
