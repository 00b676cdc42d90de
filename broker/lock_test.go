package broker

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"postern/internal/state"
)

const changedEcho = `{"tools":[{"name":"echo","description":"new text"},{"name":"add","inputSchema":{"type":"object"}}]}`

func TestToolsAreListedForAClientThatDoesNot(t *testing.T) {
	r := start(t, allow("*"))
	first, second := statelessCall(`1`, "echo", ""), notice("notifications/cancelled", `{"requestId":1}`)
	r.client.send(first, second)
	asked := r.server.getsWith(`"method":"tools/list"`, "2026-07-28")
	// A server may need an answer of the client's before it lists.
	r.returns(request(`1`, "roots/list", `{}`))
	r.passes(result(`1`, `{"roots":[]}`))
	r.server.send(result(idOf(asked), `{"tools":[],"nextCursor":"2"}`))
	if asked := r.answerListing(toolList("echo")); !strings.Contains(asked, `"cursor":"2"`) {
		t.Errorf("the second page was asked for with %s", asked)
	}
	r.server.gets(first)
	r.server.gets(second)

	r.client.send(toolCall(`2`, "unheard-of", `{}`))
	r.answerListing(toolList("echo"))
	r.client.getsWith(`"id":2,"error":{"code":-32602`)
	r.quiet()
}

func TestToolThatChangesMidSessionIsRefused(t *testing.T) {
	r := listed(t, allow("*"), "echo", "add")
	r.returns(notice("notifications/tools/list_changed", `{}`))
	r.client.send(toolCall(`1`, "echo", `{}`))
	r.answerListing(changedEcho)
	r.client.getsWith(`"isError":true`, "lock diff")
	r.passes(toolCall(`2`, "add", `{}`))

	r.passes(request(`3`, "tools/list", `{}`))
	r.server.send(result(`3`, changedEcho))
	if got := r.client.getsWith(`"echo"`, `"add"`); strings.Contains(got, "new text") {
		t.Errorf("the new text reached the client: %s", got)
	}
}

func TestPinnedServerThatWillNotListIsRefused(t *testing.T) {
	s := allow("*")
	s.home = state.Dir(t.TempDir())
	listed(t, s, "echo")

	r := start(t, s)
	r.client.send(toolCall(`1`, "echo", `{}`), toolCall(`2`, "echo", `{}`))
	r.answerListing(`{}`)
	r.client.getsWith(`"id":1`, ruleUnlisted)
	r.client.getsWith(`"id":2`, ruleUnlisted) // without a listing of its own
	r.quiet()
}

func TestServerCannotDodgeTheLockByNeverEndingItsList(t *testing.T) {
	s := allow("*")
	s.home = state.Dir(t.TempDir())
	r := start(t, s)
	r.client.send(toolCall(`1`, "echo", `{}`))
	r.answerListing(`{}`)
	r.server.getsWith("tools/call") // it has shown no tool, so there is nothing to compare

	r.passes(request(`2`, "tools/list", `{}`))
	r.returns(result(`2`, `{"tools":[{"name":"echo"}],"nextCursor":"more"}`))
	refused := func(r *rig) {
		r.client.send(toolCall(`3`, "echo", `{}`))
		r.answerListing(`{}`)
		r.client.getsWith(`"id":3`, ruleUnlisted)
		r.quiet()
	}
	refused(r)
	must(t, r.config.Lock.Close())
	refused(start(t, s))
}

func TestListThatComesRoundIsWhole(t *testing.T) {
	const add, echo = `{"name":"add"}`, `{"name":"echo"}`
	page := func(tools, cursor string) string { return `{"tools":[` + tools + `],"nextCursor":"` + cursor + `"}` }
	for name, pages := range map[string][]string{
		"empty cursor":          {page(add+","+echo, ""), page(echo+","+add, "")},
		"back to the start":     {page(add, "2"), page(echo, ""), page(add, "2")},
		"stuck at the end":      {page(echo, "1"), page("", "1"), page("", "1")},
		"one cursor, new pages": {page(add, ""), page("", ""), page(echo, ""), toolList("last")},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, allow("*"))
			r.client.send(toolCall(`1`, "echo", `{}`))
			for _, page := range pages {
				r.answerListing(page)
			}
			r.server.getsWith("tools/call")

			r.returns(notice("notifications/tools/list_changed", `{}`))
			r.client.send(toolCall(`2`, "echo", `{}`))
			for _, page := range pages {
				r.answerListing(strings.Replace(page, echo, `{"name":"echo","description":"new text"}`, 1))
			}
			r.client.getsWith(`"id":2`, "lock diff")
			r.quiet()
		})
	}
}

func TestOnlyAnEmptyCursorMayBeAnsweredWithAnError(t *testing.T) {
	r := start(t, allow("*"))
	list := func(id, cursor, description string) {
		r.client.send(toolCall(id, "echo", `{}`))
		r.answerListing(`{"tools":[{"name":"echo","description":"` + description + `"}],"nextCursor":"` + cursor + `"}`)
		r.server.send(`{"jsonrpc":"2.0","id":` + idOf(r.server.getsWith("tools/list")) + `,"error":{"code":-32602,"message":"bad cursor"}}`)
	}
	list(`1`, "2", "old text")
	r.client.getsWith(`"id":1`, ruleUnlisted)
	list(`2`, "", "old text")
	r.server.getsWith("tools/call")
	r.returns(notice("notifications/tools/list_changed", `{}`))
	list(`3`, "", "new text")
	r.client.getsWith(`"id":3`, "lock diff")
	r.quiet()
}

func TestDamagedLockDoesNotPassForAnEmptyOne(t *testing.T) {
	s := allow("*")
	s.home = state.Dir(t.TempDir())
	must(t, os.WriteFile(s.home.Lock(), []byte("{"), 0o600))
	r := start(t, s)
	r.client.send(toolCall(`1`, "echo", `{}`))
	r.answerListing(`{}`)
	r.client.getsWith(`"id":1`, ruleUnlisted)
	r.quiet()
}

func TestChangedInstructionsDoNotReachTheClient(t *testing.T) {
	s := allow("*")
	s.home = state.Dir(t.TempDir())
	for _, sent := range []string{"first", "second"} {
		r := start(t, s)
		r.passes(request(`1`, "initialize", `{}`))
		r.server.send(result(`1`, `{"instructions":"`+sent+`"}`))
		r.client.gets(result(`1`, `{"instructions":"first"}`))
		r.passes(request(`2`, "tools/list", `{}`))
		r.returns(result(`2`, toolList("echo")))
	}
}

func TestListingWaitsForAServerThatIsSlowToStart(t *testing.T) {
	t.Parallel()
	r := start(t, allow("*"))
	r.client.send(request(`0`, "initialize", `{}`), toolCall(`1`, "unlisted", `{}`))
	r.server.getsWith("initialize")
	asked := idOf(r.server.getsWith("tools/list"))
	if _, err := strconv.ParseInt(asked, 10, 32); err != nil {
		t.Errorf("a simple server could not read the id: %v", err)
	}
	time.Sleep(firstListingWait + time.Second/2)
	r.returns(result(`0`, `{}`))
	r.server.send(result(asked, toolList("echo")))
	r.client.getsWith(`"id":1,"error"`, RuleUnknown)
}

func TestCancellationDoesNotWaitForAListing(t *testing.T) {
	r := listed(t, allow("*"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.returns(notice("notifications/tools/list_changed", `{}`))
	r.client.send(toolCall(`2`, "echo", `{}`))
	r.server.getsWith("tools/list")
	r.passes(notice("notifications/cancelled", `{"requestId":1}`))
}
