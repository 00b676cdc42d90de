// Package policy decides what an agent may do. An [Action] goes in, and a
// [Decision] comes out: allow, ask or deny, with the rule and the reason.
//
// [Open] reads the layers (defaults, the user's file, the project's file, the
// command line) and follows their changes. [Policy.Decide] does no I/O. What
// needs state, such as limits and approvals, is in package gate.
package policy

import (
	"fmt"
	"slices"

	"postern/policy/secrets"
)

// Verdict is ordered by strictness: deny beats ask, and ask beats allow.
type Verdict uint8

const (
	Allow Verdict = iota
	Ask
	Deny
)

var verdictNames = []string{"allow", "ask", "deny"}

func (v Verdict) String() string { return verdictNames[v] }

func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

func (v *Verdict) UnmarshalText(text []byte) error {
	i := slices.Index(verdictNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not allow, ask or deny", text)
	}
	*v = Verdict(i)
	return nil
}

// Origin is the way by which an action came in.
type Origin uint8

const (
	// Broker refuses a tool that nothing names.
	Broker Origin = iota
	// Hook passes such a tool, and leaves it to the agent's own prompts.
	Hook
)

// ToolCall is the method of a call. An Action with a tool and no method is one too.
const ToolCall = "tools/call"

// Action is one thing that an agent or a server wants to do.
type Action struct {
	Origin     Origin
	Server     string // empty for an agent's built-in tool
	Method     string
	Tool       string
	FromServer bool
	Arguments  []byte // valid JSON, or empty
	Dir        string // where relative paths start

	Scopes   []string         // of a gateway token; nil means that scopes do not apply
	Hosts    []string         // hosts that the caller found, beyond the URLs in Arguments
	Findings []Decision       // of the caller's own rules; the strictest wins
	Secrets  *secrets.Scanner // knows the server's own secrets; nil finds known formats only
}

// IsCall reports whether the action runs a tool.
func (a *Action) IsCall() bool {
	return !a.FromServer && (a.Method == ToolCall || a.Method == "" && a.Tool != "")
}

// Decision is a verdict with its grounds.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	Rule    string  `json:"rule"`
	Reason  string  `json:"reason,omitempty"`
	Remedy  string  `json:"remedy,omitempty"` // what the person can do about it
	// Hidden marks the refusal of a tool that is not listed, or of a method.
	// It is answered with a JSON-RPC error instead of a tool result.
	Hidden bool `json:"hidden,omitzero"`
}

// Message is the text of a refusal or a question, for the model and the person.
func (d Decision) Message() string {
	text := fmt.Sprintf("Postern (rule %s): %s", d.Rule, d.Reason)
	if d.Remedy != "" {
		text += " " + d.Remedy
	}
	return text
}

// Stricter returns the decision that prevails. Of two equals that is a.
func Stricter(a, b Decision) Decision {
	if b.Verdict > a.Verdict {
		return b
	}
	return a
}
