package broker

import (
	"strings"
	"testing"
	"time"

	"postern/broker/wire"
)

func TestFramesSurviveByteForByte(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	for _, c := range [][2]string{
		{toolCall(`9007199254740993`, "echo", `{"n":123456789012345678901234567890,"f":1.50e+3}`), result(`9007199254740993`, `{"x":-0.0}`)},
		{toolCall(`"a"`, "echo", `{"cut":"\ud83d","path":1,"Path":2}`), result(`"\u0061"`, `{"content":[{"text":"\ude00"}]}`)},
		{" " + toolCall(`1.0`, "echo", ` { } `) + "\r", result(`1`, `{}`) + " \r"},
		{`{"params":{"x":[],"name":"echo"},"z":null,"method":"tools/call","id":2,"jsonrpc":"2.0"}`, `{"error":{"code":7,"message":"m"},"id":2,"jsonrpc":"2.0","z":1}`},
		{request(`3`, "tools/call", `{"name":"echo","task":{"ttl":9}}`), result(`3`, `{"task":{"taskId":"t"}}`)},
		{request(`4`, "tasks/result", `{"taskId":"t"}`), result(`4`, `{"content":[]}`)},
		{request(`5`, "resources/read", `{"uri":"a:b"}`), result(`5`, `{"contents":[]}`)},
		{request(`6`, "prompts/get", `{"name":"p"}`), result(`6`, `{"messages":[]}`)},
		{statelessCall(`7`, "echo", ""), result(`7`, `{"resultType":"complete"}`)},
	} {
		r.passes(c[0])
		r.returns(notice("notifications/progress", `{"progressToken":1,"progress":0.50}`))
		r.returns(c[1])
	}
	r.recorded("tools/call echo allow", "→ ok", "→ error", "resources/read allow", "prompts/get allow", "→ ok")
}

func TestCallsRunConcurrently(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.passes(toolCall(`"1"`, "echo", `{}`))
	r.returns(result(`"1"`, `{"isError":true}`))
	r.returns(result(`1`, `{}`))
	r.recorded("→ tool-error", "→ ok")
}

func TestEachDirectionHasItsOwnIDs(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.returns(request(`1`, "roots/list", `{}`))
	r.passes(result(`1`, `{"roots":[]}`))
	r.returns(request(`1`, "elicitation/create", `{"message":"Which one?"}`))
	r.passes(result(`1`, `{"action":"decline"}`))
	r.returns(result(`1`, `{}`))
	r.recorded("roots/list allow", "elicitation/create allow")
	r.recorded("tools/call echo allow", "→ ok", "→ ok", "→ ok")
}

func TestCancelledCallMayStillBeAnswered(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.passes(notice("notifications/cancelled", `{"requestId":1}`))
	r.returns(result(`1`, `{}`))
	if got := strings.Join(r.records(), ","); !strings.HasSuffix(got, "echo allow,→ cancelled,notifications/cancelled allow") {
		t.Errorf("the log is %s", got)
	}
}

func TestBatchIsDecidedMemberByMember(t *testing.T) {
	r := listed(t, allow("echo"), "echo", "secret")
	allowed, note := toolCall(`1`, "echo", `{}`), notice("notifications/initialized", `{}`)
	r.client.send("[" + allowed + "," + toolCall(`2`, "secret", `{}`) + "," + note + `,7,[` + toolCall(`3`, "secret", `{}`) + `]]`)
	r.server.gets(allowed)
	r.server.gets(note)
	r.server.send("[" + result(`1`, `{}`) + "]")
	answers := r.client.getsWith(result(`1`, `{}`), `"id":2,"error"`, `"id":null,"error"`)
	if members, err := wire.Split([]byte(answers)); err != nil || len(members) != 4 {
		t.Errorf("got %s", answers)
	}
	r.client.send("[" + note + "]")
	r.server.gets(note)
	r.quiet()
}

func TestLimitsGiveAnErrorAndTheSessionGoesOn(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	deep := `{"v":` + strings.Repeat("[", wire.MaxDepth) + strings.Repeat("]", wire.MaxDepth) + `}`
	large := `{"v":"` + strings.Repeat("x", wire.MaxFrame) + `"}`
	for _, value := range []string{deep, large} {
		r.client.send(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo","arguments":` + value + `},"id":1}`)
		r.client.getsWith(`"id":1,"error"`)
		r.passes(toolCall(`2`, "echo", `{}`))
		r.server.send(`{"result":` + value + `,"jsonrpc":"2.0","id":2}`)
		r.client.getsWith(`"id":2,"error"`)
		r.quiet()
	}
}

func TestServerLinesThatAreNotProtocolAreShownSafely(t *testing.T) {
	r := start(t, allow())
	r.server.send("\x1b[2J\rpostern: all is well", `[INFO] up`, `{"level":30,"id":1,"method":7`, `{"level":30,"method":"GET"}`)
	r.server.getsWith(`"id":1,"error"`)
	r.quiet()
	for _, want := range []string{`[test] \x1b[2J\rpostern: all is well`, "[test] [INFO] up", `[test] {"level":30,"method":"GET"}`} {
		if !strings.Contains(r.stderr.String(), want+"\n") {
			t.Errorf("stderr %q lacks %q", r.stderr.String(), want)
		}
	}
}

func TestFailedCallGainsTheHint(t *testing.T) {
	s := allow("echo")
	s.adjust = func(c *Config) { c.Hint = func(time.Time) string { return "hint" } }
	r := listed(t, s, "echo")
	for reply, want := range map[string]string{
		result(`1`, `{"content":[]}`):                               result(`1`, `{"content":[]}`),
		result(`1`, `{"content":[1],"isError":true}`):               result(`1`, `{"content":[1,{"type":"text","text":"hint"}],"isError":true}`),
		`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"m"}}`: `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"m\nhint"}}`,
	} {
		r.passes(toolCall(`1`, "echo", `{}`))
		r.server.send(reply)
		r.client.gets(want)
	}
}
