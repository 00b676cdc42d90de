package hook

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// reply holds the members of every agent's answer. Each agent gets only its
// own, since Codex runs the call if it sees one that it does not know. The zero
// reply is not printed.
type reply struct {
	Specific *specific `json:"hookSpecificOutput,omitzero"` // Claude Code, Codex

	Decision      string `json:"decision,omitzero"` // Gemini CLI; Codex after a tool
	Reason        string `json:"reason,omitzero"`
	SystemMessage string `json:"systemMessage,omitzero"`

	Permission   string         `json:"permission,omitzero"` // Cursor
	UserMessage  string         `json:"user_message,omitzero"`
	AgentMessage string         `json:"agent_message,omitzero"`
	MCPOutput    jsontext.Value `json:"updated_mcp_tool_output,omitzero"`
}

type specific struct {
	Event    string         `json:"hookEventName"`
	Decision string         `json:"permissionDecision,omitzero"`
	Reason   string         `json:"permissionDecisionReason,omitzero"`
	Output   jsontext.Value `json:"updatedToolOutput,omitzero"`
}

func (r reply) encode() ([]byte, error) {
	text, err := json.Marshal(r, lenient(), jsontext.AllowDuplicateNames(true))
	if err != nil || string(text) == "{}" {
		return nil, err
	}
	return append(text, '\n'), nil
}

// claudeVerdict says nothing for allow, which would skip the agent's own prompt.
func claudeVerdict(_, verdict, message string) reply {
	if verdict == "allow" {
		return reply{}
	}
	return reply{Specific: &specific{Event: "PreToolUse", Decision: verdict, Reason: message}}
}

func geminiVerdict(_, verdict, message string) reply {
	if verdict == "allow" {
		return reply{}
	}
	return reply{Decision: verdict, Reason: message, SystemMessage: message}
}

// cursorVerdict always answers: Cursor takes silence for a failure.
func cursorVerdict(_, verdict, message string) reply {
	if verdict == "allow" {
		return reply{Permission: verdict}
	}
	return reply{Permission: verdict, UserMessage: message, AgentMessage: message}
}

// claudeRewrite keeps the output's shape, or Claude Code would show the original.
func claudeRewrite(_ *call, redacted []byte) reply {
	return reply{Specific: &specific{Event: "PostToolUse", Output: redacted}}
}

// Codex and Gemini CLI can only replace an output by the reason for blocking it.
const replacedNote = "The tool did run. Postern took secrets out of its output, which follows.\n"

func codexRewrite(_ *call, redacted []byte) reply {
	return reply{Decision: "block", Reason: replacedNote + asText(redacted)}
}

func geminiRewrite(_ *call, redacted []byte) reply {
	var response struct {
		Content jsontext.Value `json:"llmContent"`
	}
	if json.Unmarshal(redacted, &response, lenient(), jsontext.AllowDuplicateNames(true)) == nil && response.Content != nil {
		redacted = response.Content
	}
	return reply{Decision: "deny", Reason: replacedNote + asText(redacted)}
}

func cursorRewrite(c *call, redacted []byte) reply {
	if !strings.HasPrefix(c.Tool, "MCP:") {
		return reply{}
	}
	return reply{MCPOutput: redacted}
}

// asText returns what a JSON string says, and any other JSON as it is.
func asText(value []byte) string {
	if jsontext.Value(value).Kind() == '"' {
		return string(jsonscan.Text(value, nil))
	}
	return string(value)
}
