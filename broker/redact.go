package broker

import (
	"errors"
	"fmt"
	"slices"

	"postern/broker/wire"
)

// redact takes the secrets out of a server's message, and returns the rules
// that found them. It fails if what is left is not a valid frame, as when two
// keys were secrets of one kind.
func (t *turn) redact(in *inbound) (rules []string, err error) {
	if in.from != &t.server {
		return nil, nil
	}
	frame, rules := t.Secrets.RedactJSON(in.Frame)
	if rules == nil || !t.look().Policy.RedactOutput {
		return nil, nil
	}
	if frame[0] == '"' { // all that is left is the marker of secrets.TooMany
		return nil, errors.New("the server's message holds too many secrets to be redacted; ask for less at a time")
	}
	// Handles often look like tokens, and must come back as they were given.
	for _, path := range handles(&in.Message) {
		original, redacted := wire.Get(in.Frame, path...), wire.Get(frame, path...)
		if redacted != nil && !wire.IsObject(original) && !wire.IsArray(original) {
			frame = wire.Replace(frame, redacted, original)
		}
	}
	if slices.Equal(frame, in.Frame) {
		return nil, nil
	}
	if err := in.become(frame); err != nil {
		return nil, fmt.Errorf("the server's message cannot be passed on without its secrets: %w", err)
	}
	return rules, nil
}

// handles returns where a message has the opaque values that a client sends back
// and that no model reads.
func handles(message *wire.Message) [][]string {
	paths := [][]string{{"id"}}
	for name := range wire.Members(message.Params) {
		if name == "progressToken" || name == "requestId" || name == "taskId" {
			paths = append(paths, []string{"params", name})
		}
	}
	for name := range wire.Members(message.Result) {
		switch name {
		case "nextCursor", "requestState", "taskId":
			paths = append(paths, []string{"result", name})
		case "task":
			paths = append(paths, []string{"result", name, "taskId"})
		}
	}
	return paths
}

func (s *session) redactText(text string) string {
	redacted, _ := s.Secrets.RedactText([]byte(text))
	return string(redacted)
}
