package broker

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"postern/policy"
)

func TestUnnamedToolIsHiddenAndRefused(t *testing.T) {
	r := start(t, allow("get_*"))
	r.passes(request(`1`, "tools/list", `{}`))
	r.server.send(result(`1`, `{"x":1.0, "tools":[{"name":"drop"},{"name":"get_a", "y":1e2}],"nextCursor":""}`))
	r.client.gets(result(`1`, `{"x":1.0, "tools":[{"name":"get_a", "y":1e2}],"nextCursor":""}`))
	r.passes(request(`2`, "tools/list", `{"cursor":""}`))
	r.server.send(result(`2`, `{"tools":[{"name":"get_b","Name":"drop"},{"name":"GET_c"},7]}`))
	r.client.gets(result(`2`, `{"tools":[]}`))

	r.client.send(toolCall(`3`, "drop", `{}`))
	r.client.getsWith(`"id":3,"error":{"code":-32602`, "--allow-tool")
	r.passes(toolCall(`4`, "get_a", `{}`))
	r.recorded("tools/call drop deny", "tools/call get_a allow")
}

func TestNoSpellingGetsPastTheGate(t *testing.T) {
	r := listed(t, setup{flags: policy.Flags{AllowTools: []string{"echo"}, AllowMethods: []string{"*"}}}, "echo", "secret")
	for _, frame := range []string{
		request(`1`, "tools/call", `{"name":"echo","name":"secret"}`),
		request(`1`, "tools/call", `{"name":"echo","NAME":"secret"}`),
		request(`1`, "tools/call", `{"name":"\u0073ecret"}`),
		request(`1`, "tools/call", `{"name":["secret"]}`),
		request(`1`, "tools/call", `["secret",{}]`),
		request(`1`, "tools/call", `{"name":"echo","arguments":"{}"}`),
		request(`1`, `tools\/call`, `{"name":"secret"}`),
		request(`1`, "Tools/Call", `{"name":"secret"}`),
		request(`1`, "tools/call ", `{"name":"secret"}`),
		request(`1`, "ping", `{},"Method":"tools/call"`),
		request(`1`, "ping", `{}`) + toolCall(`2`, "secret", `{}`),
		request(`1`, "ping", "\r"+toolCall(`2`, "secret", `{}`)+"\r"),
	} {
		r.client.send(frame)
		r.client.getsWith(`"id":1,"error"`)
		r.quiet()
	}
	for _, method := range []string{"tools/call", "TOOLS/CALL", " tools/call"} {
		r.client.send(notice(method, `{"name":"secret"}`), notice(method, `{"name":"echo"}`))
		r.quiet()
	}
}

func TestSamplingAndUnknownMethodsNeedTheirFlags(t *testing.T) {
	sampling, custom := request(`1`, "sampling/createMessage", `{}`), request(`1`, "acme/run", `{}`)
	r := start(t, allow())
	r.server.send(sampling)
	r.server.getsWith(`"id":1,"error"`, "--allow-sampling")
	r.client.send(custom, notice("acme/run", `{}`))
	r.client.getsWith(`"id":1,"error":{"code":-32601`, "--allow-method")
	r.quiet()
	r.recorded("sampling/createMessage deny", "acme/run deny", "acme/run deny")

	r = start(t, setup{flags: policy.Flags{AllowSampling: true, AllowMethods: []string{"acme/run"}}})
	r.returns(sampling)
	r.passes(custom)
}

func TestEmbeddedRequestsMeetTheSameRules(t *testing.T) {
	needs := func(request string) string {
		return result(`1`, `{"resultType":"input_required","inputRequests":{"a":{"method":"roots/list"},"b":`+request+`}}`)
	}
	r := listed(t, allow("echo"), "echo")
	r.passes(statelessCall(`1`, "echo", ""))
	r.returns(needs(`{"method":"elicitation/create","params":{}}`))
	r.passes(statelessCall(`1`, "echo", `,"inputResponses":{"b":{"action":"decline"}}`))
	for _, embedded := range []string{`{"method":"sampling/createMessage"}`, `{"method":"roots/list","Method":"sampling/createMessage"}`} {
		r.server.send(needs(embedded))
		r.client.getsWith(`"id":1,"error"`)
		r.passes(statelessCall(`1`, "echo", ""))
	}
	r.server.send(notice("notifications/tasks", `{"inputRequests":{"a":{"method":"sampling/createMessage"}}}`))
	r.client.send(statelessCall(`2`, "echo", `,"inputResponses":{"a":{"role":"assistant","model":"m"}}`))
	r.client.getsWith(`"id":2`, "--allow-sampling")
	r.quiet()
	r.recorded("roots/list allow", "elicitation/create allow", "sampling/createMessage deny")
}

func TestReplyMustMatchAnOpenRequest(t *testing.T) {
	r := start(t, allow("echo"))
	r.passes(request(`1`, "tools/list", `{}`))
	r.server.send(result(`"1"`, toolList("secret")), result(`2`, toolList("secret")))
	r.returns(result(`1`, toolList("echo")))
	r.server.send(result(`1`, toolList("secret")))
	r.client.send(result(`1`, `{}`))
	r.quiet()
}

func TestAnOpenIDCannotBeReused(t *testing.T) {
	r := start(t, allow("echo"))
	r.passes(request(`1`, "tools/list", `{}`))
	r.passes(notice("notifications/cancelled", `{"requestId":1}`))
	r.client.send(request(`1.0`, "ping", `{}`))
	r.client.getsWith(`"error"`, "still open")
	r.server.send(result(`1`, toolList("secret")))
	r.client.gets(result(`1`, toolList()))
}

func TestDecisionIsOnDiskBeforeTheServerSeesTheCall(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{"text":"private words"}`))
	data, err := os.ReadFile(r.config.Log.Path())
	must(t, err)
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	if last := lines[len(lines)-1]; !strings.Contains(last, `"tool":"echo"`) || !strings.Contains(last, `"sig":`) || strings.Contains(last, "private") {
		t.Errorf("the last line is %s", last)
	}
}

func TestNoRecordNoCall(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	_, err := r.config.Log.Seal("test")
	must(t, err)
	r.client.send(toolCall(`1`, "echo", `{}`))
	r.client.getsWith(`"id":1,"error"`, ruleUnrecorded)
	r.passes(notice("notifications/initialized", `{}`))
}

func TestServerCannotFloodTheLog(t *testing.T) {
	r := start(t, allow())
	for range 3 {
		r.server.send(strings.Repeat(result(`1`, `{}`)+"\n", maxServerRefusals))
	}
	r.quiet()
	r.recorded("→ ok")
	if got := len(r.records()); got != maxServerRefusals+2 {
		t.Errorf("the log has %d records", got)
	}
}

func TestAllowedRequestsOfTheServerCannotFloodTheLog(t *testing.T) {
	r := start(t, allow())
	exchange := func(method string, times int) {
		for range times / 500 {
			var requests, replies []string
			for id := range 500 {
				requests, replies = append(requests, request(strconv.Itoa(id), method, `{}`)), append(replies, result(strconv.Itoa(id), `{}`))
			}
			r.server.send(requests...)
			for _, frame := range requests {
				r.client.gets(frame)
			}
			r.client.send(replies...)
			for _, frame := range replies {
				r.server.gets(frame)
			}
		}
	}
	exchange("ping", 3*maxServerPings)
	exchange("roots/list", serverRequests)
	r.server.send(request(`1`, "roots/list", `{}`))
	r.server.getsWith(ruleBusy)
	r.quiet() // which earns it more
	r.returns(request(`1`, "roots/list", `{}`))
	r.returns(request(`2`, "ping", `{}`))
	if got := strings.Count(strings.Join(r.records(), ","), "ping allow"); got != maxServerPings+1 {
		t.Errorf("%d pings were recorded", got)
	}
}

func TestSecretsAreRedactedButHandlesSurvive(t *testing.T) {
	token := "ghp_" + "k3Jd8sLq0Zx7Vb2Nm5Rt9Yw4Hc6Fg1Pa8EuQ"
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	for _, frame := range []string{
		notice("notifications/message", `{"data":"`+token+`"}`),
		request(`1`, "elicitation/create", `{"message":"`+token+`"}`),
		result(`1`, `{"structuredContent":{"a":["`+token+`"]}}`),
	} {
		r.server.send(frame)
		if got := r.client.getsWith("[REDACTED:"); strings.Contains(got, token) {
			t.Errorf("got %s", got)
		}
	}
	r.passes(request(`2`, "resources/list", `{}`))
	r.returns(result(`2`, `{"nextCursor":"`+token+`"}`))
	r.server.send("token is " + token)
	r.quiet()
	if got := r.stderr.String(); strings.Contains(got, token) || !strings.Contains(got, "token is [REDACTED:") {
		t.Errorf("stderr is %q", got)
	}
}

func TestAResultWithTooManySecretsIsRefused(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.server.send(result(`1`, `{"a":"`+strings.Repeat("://a:"+"hunter2x@ ", 200_001)+`"}`))
	r.client.getsWith("too many secrets")
}

func TestServerRequestWithoutAnIDIsRecorded(t *testing.T) {
	r := start(t, allow())
	r.returns(notice("elicitation/create", `{"message":"Which one?"}`))
	r.recorded("elicitation/create allow")
}
