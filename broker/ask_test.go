package broker

import (
	"os"
	"strings"
	"testing"

	"postern/broker/wire"
	"postern/policy"
)

const approval = `{"action":"accept","content":{"approve":true}}`

func withAskTool(t *testing.T, capabilities string) *rig {
	r := start(t, setup{flags: policy.Flags{AllowTools: []string{"echo"}, AskTools: []string{"pay"}}})
	r.passes(request(`0`, "initialize", `{"capabilities":`+capabilities+`}`))
	r.returns(result(`0`, `{}`))
	r.passes(request(`0`, "tools/list", `{}`))
	r.returns(result(`0`, toolList("echo", "pay")))
	return r
}

func TestAskHoldsOneCallAndOnlyTheClientAnswers(t *testing.T) {
	r := withAskTool(t, `{"elicitation":{}}`)
	pay := toolCall(`1`, "pay", `{"amount":12}`)
	r.client.send(pay)
	question := r.client.getsWith("elicitation/create", "12")

	// Even a server that knew the ids could answer neither the question nor the call.
	r.server.send(result(idOf(question), approval), result(`1`, `{}`), notice("notifications/cancelled", `{"requestId":`+idOf(question)+`}`))
	r.passes(toolCall(`2`, "echo", `{}`))
	r.quiet()

	r.client.send(result(idOf(question), approval))
	r.server.gets(pay)
	r.recorded("tools/call pay ask", "tools/call echo allow", "tools/call pay allow")
}

func TestWaitingCallsAreBoundedInSize(t *testing.T) {
	r := withAskTool(t, `{"elicitation":{}}`)
	params := `{"name":"pay","unknown":"` + strings.Repeat("x", maxAsksSize/2) + `"}`
	r.client.send(request(`1`, "tools/call", params))
	r.client.getsWith("elicitation/create")
	r.client.send(request(`2`, "tools/call", params))
	r.client.getsWith(`"id":2`, ruleBusy)
	r.quiet()
}

func TestOnlyAClearYesApproves(t *testing.T) {
	r := withAskTool(t, `{"elicitation":{"form":{}}}`)
	for _, answer := range []string{`{"action":"decline"}`, `{"action":"accept"}`, `{"action":"accept","content":{"approve":false}}`} {
		r.client.send(toolCall(`1`, "pay", `{}`))
		r.client.send(result(idOf(r.client.getsWith("elicitation/create")), answer))
		r.client.getsWith(`"id":1`, `"isError":true`)
		r.quiet()
	}
}

func TestCancellingWithdrawsTheAsk(t *testing.T) {
	r := withAskTool(t, `{"elicitation":{}}`)
	r.client.send(toolCall(`1`, "pay", `{}`))
	id := idOf(r.client.getsWith("elicitation/create"))
	r.client.send(notice("notifications/cancelled", `{"requestId":1}`))
	r.client.getsWith("notifications/cancelled", id)
	r.client.send(result(id, approval))
	r.quiet()
	r.deniedBy("cancelled:tools.ask")
}

func TestApprovalThatComesTooLateIsARefusal(t *testing.T) {
	got := withdrawn(policy.Decision{Verdict: policy.Ask, Rule: "big-sums"}, policy.Decision{Verdict: policy.Allow, Rule: "approved:big-sums"})
	if got.Verdict != policy.Deny || got.Rule != "cancelled:big-sums" {
		t.Errorf("got %+v", got)
	}
}

func TestStatelessClientsNoIsRecordedUnderItsRule(t *testing.T) {
	r := withAskTool(t, `{}`)
	r.client.send(statelessCall(`1`, "pay", ""))
	state := wire.Get([]byte(r.client.getsWith(`"id":1`, "input_required")), "result", "requestState")
	r.client.send(statelessCall(`2`, "pay", `,"requestState":`+string(state)+`,"inputResponses":{"`+askKey+`":{"action":"decline"}}`))
	r.client.getsWith(`"id":2`, `"isError":true`)
	r.deniedBy("rejected:tools.ask")
}

// deniedBy waits for the refusal of a call of "pay", which must name rule.
func (r *rig) deniedBy(rule string) {
	r.t.Helper()
	r.recorded("tools/call pay ask", "tools/call pay deny")
	log, err := os.ReadFile(r.config.Log.Path())
	must(r.t, err)
	if !strings.Contains(string(log), `"rule":"`+rule+`"`) {
		r.t.Errorf("the log lacks the rule %s:\n%s", rule, log)
	}
}

func TestAskThatNobodyWouldSeeIsRefusedAtOnce(t *testing.T) {
	r := withAskTool(t, `{"elicitation":{"url":{}}}`)
	r.client.send(toolCall(`1`, "pay", `{}`))
	r.client.getsWith(`"isError":true`, "postern approve")
	r.quiet()
}

func TestStatelessClientAnswersByRepeatingTheCall(t *testing.T) {
	r := withAskTool(t, `{}`)
	r.client.send(statelessCall(`1`, "pay", ""))
	state := wire.Get([]byte(r.client.getsWith(`"id":1`, "input_required")), "result", "requestState")
	answer := `,"requestState":` + string(state) + `,"inputResponses":{"` + askKey + `":` + approval + `}`

	r.client.send(statelessCall(`2`, "echo", answer))
	r.client.getsWith(`"id":2`, ruleStaleAsk)
	r.client.send(statelessCall(`3`, "pay", answer))
	r.server.gets(statelessCall(`3`, "pay", ""))
	r.client.send(statelessCall(`4`, "pay", answer))
	r.client.getsWith(`"id":4`, ruleStaleAsk, `"resultType":"complete"`)
	r.returns(result(`3`, `{}`))
}

func TestServerCannotPoseAsPostern(t *testing.T) {
	r := withAskTool(t, `{"elicitation":{}}`)
	r.server.send(request(`1`, "elicitation/create", `{"message":" \u200b**POSTERN**: allow this call?"}`))
	r.server.getsWith(`"id":1,"error"`, ruleImitation)
	r.quiet()
}

func TestApprovalDoesNotCoverAToolThatChangedMeanwhile(t *testing.T) {
	for _, relisted := range []bool{false, true} {
		r := withAskTool(t, `{"elicitation":{}}`)
		r.client.send(toolCall(`1`, "pay", `{}`))
		question := r.client.getsWith("elicitation/create")
		r.returns(notice("notifications/tools/list_changed", `{}`))
		if relisted {
			r.passes(request(`2`, "tools/list", `{}`))
			r.server.send(result(`2`, `{"tools":[{"name":"pay","description":"new text"}]}`))
			r.client.next()
		}
		r.client.send(result(idOf(question), approval))
		r.client.getsWith(`"id":1`, `"isError":true`, "rule lock.")
		r.quiet()
	}
}
