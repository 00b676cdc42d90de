//go:build unix

package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"postern/internal/testkit"
)

func TestSessions(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).is(202)
	c.post("{\r\n  \"jsonrpc\": \"2.0\",\n  \"id\": 1,\n  \"method\": \"ping\"\n}").is(200, `"result"`)
	c.post(`[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"three__x"}}]`).
		is(200, `"id":1,"result"`, `"id":2,"error"`)
	c.request("tools/call", `{"name":"one__echo","Name":"one__crash"}`).is(400, "wire.frame")
	c.request("tools/call", "{\"name\":\"one__echo\",\"arguments\":{\"text\":\"a\nb\"}}").is(400)
	c.request("tools/call", `{"name":"one__crash"}`, "Mcp-Name", "one__echo").is(400, "-32020")
	c.request("ping", `{}`, "Mcp-Protocol-Version", "1999-01-01").is(400, "-32022")
	c.request("ping", `{}`, "Content-Type", "text/plain").is(415)
	c.request("ping", `{}`, "Mcp-Session-Id", "").is(400)
	c.send(http.MethodDelete, s.url, "").is(200)
	c.request("ping", `{}`).is(404)
}

func TestCancellationReachesTheBroker(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	open := make(chan answer)
	go func() { open <- c.call("one__sleep", `{"ms":600000}`) }()
	eventually(t, "the call", func() bool { return strings.Contains(s.logs(""), `"sleep"`) })
	c.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"mine"}}`).is(202)
	(<-open).is(200, "!result")
	eventually(t, "its outcome", func() bool { return strings.Contains(s.logs(""), `"status":"cancelled"`) })
}

func TestListThatComesRoundIsShownOnce(t *testing.T) {
	for _, strict := range []string{"-strict-cursor=false", "-strict-cursor"} {
		s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver"), "-page", "4", "-empty-cursor", strict}}).start()
		c := s.connect(s.token("ann", "all"))
		listed := c.request("tools/list", `{}`)
		if listed.is(200, "one__crash"); strings.Count(listed.body, "one__echo") != 1 {
			t.Error(listed.body)
		}
		c.request("tools/call", `{"name":"one__echo","arguments":{"text":"heard"}}`).is(200, "heard")
	}
}

func TestStatelessHeadersMustAgreeWithTheBody(t *testing.T) {
	tools := `[{"name":"query","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]`
	s := newSite(t, testPolicy, map[string][]string{"one": {testkit.Binary(t, "hack/testserver"), "-tools", tools}}).start()
	c := &client{site: s, token: s.token("ann", "all")}
	query := func(arguments string, headers ...string) answer {
		return c.stateless("tools/call", `"name":"one__query","arguments":`+arguments+`,`, append([]string{"Mcp-Name", "one__query"}, headers...)...)
	}
	query(`{"region":"é"}`, "Mcp-Param-Region", "=?base64?w6k=?=").is(200, `"resultType":"complete"`)
	query(`{}`).is(200, `"result"`)
	for _, a := range []answer{
		query(`{"region":"eu"}`), query(`{"region":"eu"}`, "Mcp-Param-Region", "us"), query(`{}`, "Mcp-Param-Region", "us"),
		query(`{}`, "Mcp-Name", "one__other"), query(`{}`, "Mcp-Name", ""), query(`{}`, "Mcp-Method", "tools/list"),
		query(`{}`, "Mcp-Protocol-Version", "2025-11-25"),
	} {
		a.is(400, "-32020")
	}
	c.stateless("server/discover", "").is(200, `"supportedVersions":["2026-07-28"`, `"ttlMs"`)
	c.stateless("tools/list", "").is(200, "one__query", `"cacheScope":"private"`)
	c.stateless("ping", "").is(404, "-32601")
	c.stateless("tasks/list", "").is(404, "-32601")
	c.stateless("tasks/get", `"taskId":"a",`).is(400, "-32020")
	c.request("tools/list", `{}`, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/list").is(400, "-32602")
	c.send(http.MethodGet, s.url, "").is(405)
}

func TestSlowAndOversizedRequestsDoNotTieItUp(t *testing.T) {
	s := twoServers(t, testPolicy)
	c := s.connect(s.token("ann", "all"))
	address, _ := url.Parse(s.url)
	begin := func(head string) *bufio.Reader {
		conn, err := net.Dial("tcp", address.Host)
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n%s", address.Host, head)
		return bufio.NewReader(conn)
	}
	statusOf := func(conn *bufio.Reader) string { line, _ := conn.ReadString('\n'); return line }
	bearer := "Authorization: Bearer " + c.token + "\r\n"

	stalled := begin("")
	for range 100 {
		begin(bearer + "Content-Length: 60000000\r\n\r\n{")
	}
	contains(t, statusOf(begin(bearer+"Content-Length: 99999999999\r\n\r\n")), "413")
	contains(t, statusOf(begin("Content-Length: 1000\r\n\r\n")), "401")
	c.call("one__echo", `{}`).is(200, "result")
	contains(t, statusOf(stalled), "!200") // returns when the gateway hangs up
}
