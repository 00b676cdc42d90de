// Package hook puts a coding agent's own tools through Postern's policy and log.
//
// The agent starts a process for each event and waits for its answer. It takes
// a hook that crashes, hangs or prints nonsense for one that has no objection,
// so [Agent.Answer] does none of these: whatever goes wrong becomes the
// policy's fail_mode.
package hook

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"postern/audit"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/internal/wellknown"
	"postern/policy"
	"postern/policy/gate"
	"postern/policy/secrets"
)

// An agent gives up on a hook after a minute at the soonest. The steps together
// stay under that, and the agents that wait for a person are given longer.
const (
	stepTimeout = 10 * time.Second
	askTimeout  = 60 * time.Second
)

// exchange is the handling of one event.
type exchange struct {
	agent   *Agent
	call    *call
	state   state.Dir
	noState error // why state is of no use
	warn    func(error)
	timeout time.Duration
	key     func() (*audit.Key, error)

	dir, project string
	live         *policy.Live
	policy       *policy.Policy // nil if it could not be read at all
	noProject    error          // why it lacks the project's layer
}

// Answer reads one event and returns what to print, which may be nothing. warn
// is told of a fault that the answer does not show. The error is set only if
// there is no answer, and then the caller must block the call.
func (a *Agent) Answer(input io.Reader, warn func(error)) ([]byte, error) {
	e := &exchange{agent: a, warn: warn, timeout: stepTimeout}
	return e.answer(input).encode()
}

func (e *exchange) answer(input io.Reader) reply {
	var fault error
	e.state, e.noState = state.Open()
	e.key = sync.OnceValues(func() (*audit.Key, error) {
		if e.noState != nil {
			return nil, e.noState
		}
		return audit.LoadOrCreateKey(e.state.Key())
	})
	if e.call, fault = contain(e.timeout, func() (*call, error) { return readCall(input) }); e.call == nil {
		e.call = new(call)
	}
	stage := e.call.stage()
	if stage == other && fault != nil {
		stage = before // the tool may be named in the part that could not be read
	}
	switch stage {
	case other:
		return reply{}
	case before:
		go contain(e.timeout, e.key) //nolint:errcheck // a head start only: record meets the same error
	}
	e.locate()
	if stage == after {
		return e.redact(fault)
	}
	noPolicy := e.openPolicy()
	if stage == end {
		e.note(e.record(func(log *audit.Log) error { _, err := log.Seal("session ended"); return err }))
		return reply{}
	}
	d := e.decide(fault, noPolicy)
	return e.agent.verdict(e.call.Event, d.Verdict.String(), termtext.Line(d.Message()))
}

// openPolicy fails only if there is no policy at all. One with a fault still
// comes back, and the gate deals with it.
func (e *exchange) openPolicy() (err error) {
	if e.noState != nil {
		return e.noState
	}
	open := func(projectDir string) (*policy.Live, error) {
		return contain(e.timeout, func() (*policy.Live, error) {
			return policy.Open(policy.Sources{State: e.state, ProjectDir: projectDir})
		})
	}
	if e.live, err = open(e.policyDir()); e.live == nil {
		// A project's file that takes too long to read must not shed the user's own denials.
		e.noProject = err
		if e.live, err = open(""); e.live == nil {
			return err
		}
	}
	e.policy, _ = e.live.Current()
	return nil
}

// locate finds the working folder, and the project if the agent says where it is.
func (e *exchange) locate() {
	e.project = os.Getenv(e.agent.projectVariable)
	first := true
	for _, root := range stringsByKey(e.call.Roots) {
		if first || contains(root, e.call.Dir) {
			e.project, first = root, false
		}
	}
	e.dir, _ = filepath.Abs(cmp.Or(e.call.Dir, e.project, "."))
}

// policyDir is where the project's policy is looked for. An agent that changes
// folder does not leave its project's policy behind.
func (e *exchange) policyDir() string {
	if e.project == "" {
		return e.dir
	}
	if _, err := os.Lstat(filepath.Join(e.project, wellknown.ProjectPolicy)); err != nil && !contains(e.project, e.dir) {
		return e.dir
	}
	return e.project
}

// decide settles a call before it runs, and records the verdict.
func (e *exchange) decide(badInput, noPolicy error) policy.Decision {
	action := policy.Action{Origin: policy.Hook, Method: policy.ToolCall, Dir: e.dir}
	if action.Server, action.Tool = e.call.names(); badInput == nil {
		action.Arguments, action.Hosts = e.call.Input, hostsIn(action.Tool, e.call.Input)
	}
	canAsk := e.agent.canAsk(e.call.Event)
	findings, err := contain(e.timeout, func() ([]policy.Decision, error) {
		if badInput != nil {
			return nil, badInput
		}
		findings, err := inspect(action.Server, action.Tool, action.Arguments, surroundings(e.dir, e.project, e.state))
		return decisions(findings), err
	})
	if action.Findings, err = findings, errors.Join(err, e.noProject); err != nil {
		action.Findings = append(action.Findings, failure(e.policy, err))
	}
	// Nobody can approve a call that could not be read.
	askHere, timeout := !canAsk && badInput == nil, e.timeout
	if askHere {
		timeout += askTimeout
	}
	d, err := contain(timeout, func() (policy.Decision, error) {
		if noPolicy != nil {
			return policy.Decision{}, noPolicy
		}
		return e.judge(action, askHere), nil
	})
	if err != nil {
		d = unaided(e.policy, err, findings)
	}
	settle := func(d policy.Decision) policy.Decision {
		if d.Verdict == policy.Ask && !canAsk {
			d.Verdict = policy.Deny
		}
		return d
	}
	d = settle(d)
	if err := e.record(func(log *audit.Log) error { _, err := log.Decide(e.entry(action, d)); return err }); err != nil {
		e.warn(err)
		d = settle(policy.Stricter(d, failure(e.policy, err)))
	}
	return d
}

func (e *exchange) judge(action policy.Action, askHere bool) policy.Decision {
	g := gate.New(gate.Config{State: e.state, Policy: e.live})
	d := g.Judge(action)
	if d.Verdict != policy.Ask || !askHere {
		return d
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	return g.Ask(ctx, action, d, gate.Asker{})
}

func (e *exchange) entry(action policy.Action, d policy.Decision) audit.Decision {
	entry := audit.Decision{
		Origin: "hook", Server: action.Server, Method: action.Method, Tool: action.Tool,
		Verdict: d.Verdict.String(), Rule: d.Rule, Content: action.Arguments, NoReply: true,
	}
	if e.policy == nil {
		return entry
	}
	if e.policy.IncludeArgs {
		entry.Arguments, _ = secrets.New(os.Environ()).RedactJSON(action.Arguments)
	}
	if spend, ok := e.policy.Spend(action); ok {
		entry.Spend = &audit.Spend{Amount: spend.Amount, Currency: spend.Currency, Payee: spend.Payee}
	}
	return entry
}

// record has write add to the session's log, and makes that durable.
func (e *exchange) record(write func(*audit.Log) error) error {
	_, err := contain(e.timeout, func() (*audit.Log, error) {
		key, err := e.key()
		if err != nil {
			return nil, err
		}
		header := audit.Header{Kind: "hook", Server: e.agent.Name}
		if e.policy != nil {
			header.Policy = e.policy.Hash()
		}
		log, err := audit.Append(e.state.Receipts(), key, e.agent.Name+":"+termtext.Clip(e.call.sessionID(), 200), header)
		if err != nil {
			return nil, err
		}
		return log, errors.Join(write(log), log.Close())
	})
	return err
}

// redact takes secrets out of a tool's output. Output with none costs no record,
// and no reading of the policy.
func (e *exchange) redact(fault error) reply {
	var rules []string
	answer, err := contain(e.timeout, func() (reply, error) {
		if fault != nil {
			return reply{}, fault
		}
		output := e.call.Response
		if output == nil {
			output = e.call.ToolOutput
		}
		if output, rules = redactOutput(output); len(rules) == 0 {
			return reply{}, nil
		}
		return e.agent.rewrite(e.call, output), nil
	})
	if err == nil && len(rules) == 0 || e.openPolicy() == nil && !e.policy.RedactOutput {
		return reply{}
	}
	if err != nil {
		if e.warn(err); failure(e.policy, err).Verdict == policy.Allow {
			return reply{}
		}
		return reply{Decision: "block", Reason: termtext.Line(failure(e.policy, err).Message())}
	}
	event := audit.Event{Kind: "redacted", Rule: strings.Join(rules, ","), Detail: e.call.Tool}
	if reflect.ValueOf(answer).IsZero() {
		event.Kind = "secret-shown" // this agent cannot change this output
	}
	e.note(e.record(func(log *audit.Log) error { return log.Event(event) }))
	return answer
}

func (e *exchange) note(err error) {
	if err != nil {
		e.warn(err)
	}
}
