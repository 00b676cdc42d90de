package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
	"postern/internal/textfile"
)

// MaxInput bounds what an agent sends, which may hold a whole file.
const MaxInput = 64 << 20

// maxStrings bounds the keys and values of an event that is to be judged. To
// tell that none repeats, a decoder keeps every key.
const maxStrings = 1_000_000

func isCrowded(text []byte) bool {
	count := 0
	for range jsonscan.Strings(text) {
		if count++; count > maxStrings {
			return true
		}
	}
	return false
}

// call is one event, in the members of any of the agents.
type call struct {
	Event        string         `json:"hook_event_name"`
	Session      string         `json:"session_id"`
	Conversation string         `json:"conversation_id"`
	Dir          string         `json:"cwd"`
	Roots        jsontext.Value `json:"workspace_roots"`

	Tool       string         `json:"tool_name"`
	Input      jsontext.Value `json:"tool_input"`
	Response   jsontext.Value `json:"tool_response"`
	ToolOutput jsontext.Value `json:"tool_output"`

	MCP struct {
		Server string `json:"server_name"`
		Tool   string `json:"tool_name"`
	} `json:"mcp_context"`

	// Cursor's events for one kind of tool have members of their own.
	Command   jsontext.Value `json:"command"`
	File      jsontext.Value `json:"file_path"`
	MCPServer string         `json:"mcp_server_name"`
}

// lenient lets half a surrogate pair through, as JavaScript cuts strings that way.
func lenient() json.Options { return jsontext.AllowInvalidUTF8(true) }

// readCall returns as much of the call as it could read, even with an error.
func readCall(input io.Reader) (*call, error) {
	c := new(call)
	text, err := io.ReadAll(io.LimitReader(input, MaxInput+1))
	switch {
	case err != nil:
		return c, err
	case len(text) > MaxInput:
		return c, fmt.Errorf("the event is larger than %d MiB", MaxInput>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return c, errors.New("no event came on standard input")
	}
	if text, err = textfile.Decode(text); err != nil {
		return c, err
	}
	crowded := isCrowded(text) // an output is redacted all the same
	if err := json.Unmarshal(text, c, lenient(), jsontext.AllowDuplicateNames(crowded)); err != nil {
		return c, fmt.Errorf("the event is not the JSON that was expected: %w", err)
	}
	switch c.Event {
	case "beforeShellExecution":
		c.Tool, c.Input = "Shell", member("command", c.Command)
	case "beforeReadFile", "beforeTabFileRead":
		c.Tool, c.Input = "Read", member("file_path", c.File)
	case "beforeMCPExecution":
		c.Tool = "MCP:" + strings.TrimPrefix(c.Tool, "MCP:")
	}
	c.Input, c.ToolOutput = unwrap(c.Input), unwrap(c.ToolOutput)
	switch {
	case c.stage() != before:
	case crowded || isCrowded(c.Input):
		return c, fmt.Errorf("the event holds more than %d strings", maxStrings)
	case c.Tool == "" || c.Tool == "MCP:":
		return c, errors.New("the event names no tool")
	case c.Input.Kind() != '{' && c.Input != nil && c.Input.Kind() != 'n':
		return c, errors.New("the tool's input is not a JSON object")
	}
	return c, nil
}

func member(name string, value jsontext.Value) jsontext.Value {
	if value == nil {
		return nil
	}
	return fmt.Appendf(nil, `{"%s":%s}`, name, value)
}

// unwrap reads the JSON that Cursor sends inside a string.
func unwrap(value jsontext.Value) jsontext.Value {
	if value.Kind() == '"' {
		if inner := jsontext.Value(jsonscan.Text(value, nil)); inner.IsValid(lenient(), jsontext.AllowDuplicateNames(isCrowded(inner))) {
			return inner
		}
	}
	return value
}

// stage is what an event means to the hook.
type stage int

const (
	before stage = iota // a tool is about to run
	after               // it has run, and its output can still be changed
	end                 // the session is over
	other
)

func (c *call) stage() stage {
	switch strings.ToLower(c.Event) {
	case "", "pretooluse", "beforetool", "beforeshellexecution", "beforemcpexecution", "beforereadfile", "beforetabfileread":
		return before
	case "posttooluse", "aftertool":
		return after
	case "sessionend":
		return end
	case "posttoolusefailure", "permissionrequest", "permissiondenied", "aftermcpexecution":
		return other
	}
	if c.Tool != "" { // an event of a later version: better judged than passed
		return before
	}
	return other
}

func (c *call) sessionID() string { return cmp.Or(c.Conversation, c.Session, "unknown") }

// names splits the tool's name into a server's, which is empty for a built-in
// tool, and its own. Where the agent does not say which server, it is "mcp".
func (c *call) names() (server, tool string) {
	if c.MCP.Server != "" && c.MCP.Tool != "" {
		return c.MCP.Server, c.MCP.Tool
	}
	if tool, ok := strings.CutPrefix(c.Tool, "MCP:"); ok {
		return cmp.Or(c.MCPServer, "mcp"), tool
	}
	for _, separator := range []string{"__", "_"} {
		if rest, ok := strings.CutPrefix(c.Tool, "mcp"+separator); ok {
			if server, tool, ok := strings.Cut(rest, separator); ok && server != "" {
				return server, tool
			}
		}
	}
	return "", c.Tool
}
