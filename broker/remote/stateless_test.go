package remote

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"postern/broker/wire"
)

func TestStatelessMirrorsTheBodyInHeaders(t *testing.T) {
	const tools = `{"tools":[{"name":"é","inputSchema":{"properties":{"at":{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}},` +
		`"n":{"type":"integer","x-mcp-header":"N"}}}},{"name":"bad","inputSchema":{"items":{"type":"string","x-mcp-header":"A"}}}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := wire.Parse(body)
		h := r.Header
		switch {
		case h.Get("Mcp-Method") != m.Method || h.Get("Mcp-Protocol-Version") != m.Version || h.Get("Mcp-Session-Id") != "":
			t.Errorf("%s came with %v", body, h)
		case m.Method == "tools/list":
			w.Header().Set("Mcp-Session-Id", "ignored")
			answer(w, m, tools)
		case h.Get("Mcp-Param-Region") == "":
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32020,"message":"mismatch"}}`, http.StatusBadRequest)
		default:
			answer(w, m, fmt.Sprintf("%q", h.Get("Mcp-Name")+" "+h.Get("Mcp-Param-Region")+" "+h.Get("Mcp-Param-N")))
		}
	}))
	defer server.Close()
	p := dial(t, Config{URL: server.URL})
	p.say(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"é","arguments":{"n":4.2e1,"at":{"region":"a\nb"}},` + modernMeta + `}}`)
	p.expect(`"id":1,"result":"=?base64?w6k=?= =?base64?YQpi?= 42"`)
	p.say(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"é",` + modernMeta + `}}`)
	p.expect(`"id":2,"error":{"code":-32020`)
	p.say(`{"jsonrpc":"2.0","id":3,"method":"tools/list","params":{` + modernMeta + `}}`)
	if line := p.expect(`"é"`); strings.Contains(line, `"bad"`) {
		t.Errorf("a tool that misuses the mark is listed: %s", line)
	}
	p.expectEnd()
}

func TestStatelessCancelsByClosingTheStream(t *testing.T) {
	closed := make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		stream(w, "data: {\"jsonrpc\":\"2.0\",\"method\":\"started\"}\n\n")
		<-r.Context().Done()
		closed <- r.Header.Get("Mcp-Method")
	}))
	defer server.Close()
	p := dial(t, Config{URL: server.URL})
	for id, method := range []string{"tools/call", "subscriptions/listen"} {
		p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{"name":"a",%s}}`, id, method, modernMeta))
		p.expect("started")
	}
	p.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}`)
	first := <-closed
	p.expectEnd()
	if second := <-closed; first != "tools/call" || second != "subscriptions/listen" {
		t.Errorf("closed %s, then %s", first, second)
	}
}
