package hook

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"postern/internal/jsonedit"
)

// scriptedModel asks for each of its commands in turn, then says that it is
// done. It speaks just enough of three providers' streaming APIs.
type scriptedModel struct {
	commands []string

	mu    sync.Mutex
	turn  int
	heard strings.Builder // every request
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard.Write(body)
	// next returns the coming command, unless this is a side request with no shell tool.
	next := func(tool string) (command string, ok bool) {
		if m.turn == len(m.commands) || !strings.Contains(string(body), `"name":"`+tool+`"`) {
			return "", false
		}
		m.turn++
		return jsonedit.Quote(m.commands[m.turn-1]), true
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind, members string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, members) }
	switch path := r.URL.Path; {
	case path == "/v1/messages":
		block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"
		if command, ok := next("Bash"); ok {
			block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":"Bash","input":{}}`, m.turn)
			delta, stop = `{"type":"input_json_delta","partial_json":`+jsonedit.Quote(`{"command":`+command+`}`)+`}`, "tool_use"
		}
		send("message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, m.heard.Len()))
		send("content_block_start", `,"index":0,"content_block":`+block)
		send("content_block_delta", `,"index":0,"delta":`+delta)
		send("content_block_stop", `,"index":0`)
		send("message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}`)
		send("message_stop", "")
	case path == "/v1/responses":
		item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`
		if command, ok := next("exec_command"); ok {
			item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":"exec_command","arguments":%s}`, m.turn, jsonedit.Quote(`{"cmd":`+command+`}`))
		}
		send("response.output_item.done", `,"item":`+item)
		send("response.completed", `,"response":{"id":"response"}`)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		part := `{"text":"done"}`
		if command, ok := next("run_shell_command"); ok {
			part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + command + `}}}`
		}
		fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`+"\n\n", part)
	default:
		http.NotFound(w, r)
	}
}
