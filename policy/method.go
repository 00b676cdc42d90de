package policy

import (
	"fmt"
	"slices"
	"strings"

	"postern/internal/termtext"
)

const sampling = "sampling/createMessage"

// The requests of all five protocol versions, but for tool calls and sampling.
var (
	// upkeep keeps a session alive, and does no work for the agent.
	upkeep = []string{
		"initialize", "server/discover", "ping", "logging/setLevel",
		"tools/list", "resources/list", "resources/templates/list", "prompts/list",
		"resources/unsubscribe", "subscriptions/listen", "tasks/get", "tasks/list", "tasks/cancel",
	}
	clientWork = []string{
		"resources/read", "resources/subscribe", "prompts/get", "completion/complete", "tasks/result", "tasks/update",
	}
	serverRequests = []string{
		"ping", "roots/list", "elicitation/create", "tasks/get", "tasks/list", "tasks/cancel", "tasks/result",
	}
)

// IsUpkeep reports whether the action only keeps a session alive. Such actions
// pass during a halt or while the policy is broken, so that the client is
// still there when that ends.
func (a *Action) IsUpkeep() bool {
	if a.FromServer {
		return a.Method == "ping" || a.Method == "roots/list"
	}
	return slices.Contains(upkeep, a.Method)
}

// decideMethod judges everything but a tool call.
func (p *Policy) decideMethod(a *Action) Decision {
	refuse := func(rule, reason, remedy string) Decision {
		return Decision{Verdict: Deny, Rule: rule, Reason: reason, Remedy: remedy, Hidden: true}
	}
	switch {
	case a.IsUpkeep(), a.FromServer && slices.Contains(serverRequests, a.Method), !a.FromServer && slices.Contains(clientWork, a.Method):
		return Decision{Rule: "protocol"}
	case a.FromServer && a.Method == sampling && p.sampling:
		return Decision{Rule: "sampling"}
	case a.FromServer && a.Method == sampling:
		return refuse("sampling", "The server may not prompt the client's model.", "To permit it, add --allow-sampling.")
	}
	name := termtext.Clip(a.Method, longestName)
	switch loose := strings.TrimSpace(a.Method); {
	case strings.EqualFold(loose, ToolCall), strings.EqualFold(loose, sampling), strings.EqualFold(loose, "tools/list"):
		// A lenient peer would take it for the real method, which no flag may get past its own check.
		return refuse("unknown-method", fmt.Sprintf("The method %s is misspelt or sent the wrong way.", name), "")
	case a.Method == "":
	case slices.ContainsFunc(p.methods, func(g glob) bool { return g.match(a.Method) }):
		return Decision{Rule: "methods.allow"}
	}
	return refuse("unknown-method", fmt.Sprintf("The method %s is not part of MCP.", name),
		fmt.Sprintf("To permit it, add --allow-method %s.", ShellWord(name)))
}
