// Package mcpserver offers crosscheck as MCP tools. A caller picks among the
// operator's checkers by name, and has no way to give a command, a URL or a file.
package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"postern/broker/crosscheck"
	"postern/broker/crosscheck/channel"
	"postern/broker/crosscheck/report"
	"postern/internal/cli"
)

// atOnce bounds the checks that run together; more wait their turn.
const atOnce = 4

type tools struct {
	checker *crosscheck.Checker
	targets []channel.Target
	names   []string
	from    string
	turns   chan struct{}
}

// New returns the server. from, unless empty, is an author of every claim,
// beside any that a caller names.
func New(checker *crosscheck.Checker, targets []channel.Target, from string) *server.MCPServer {
	t := &tools{checker: checker, targets: targets, from: from, turns: make(chan struct{}, atOnce)}
	for _, target := range targets {
		t.names = append(t.names, target.String())
	}
	common := []mcp.ToolOption{
		mcp.WithArray("to", mcp.WithStringEnumItems(t.names), mcp.Description("The checkers; by default all that are independent of the author.")),
		mcp.WithSchemaAdditionalProperties(false), mcp.WithDestructiveHintAnnotation(false),
	}
	author := []mcp.PropertyOption{mcp.Description("The author, as PROVIDER:MODEL.")}
	ask := append(slices.Clip(common),
		mcp.WithDescription("Asks a model of another provider a question about some evidence."),
		mcp.WithString("question", mcp.Required()), mcp.WithString("evidence"), mcp.WithString("from", author...))
	if from == "" {
		author = append(author, mcp.Required())
	}
	verify := append(slices.Clip(common),
		mcp.WithDescription(`Has another provider check a claim against evidence. "confirmed" means that it found nothing against the claim, not that the claim is true.`),
		mcp.WithString("claim", mcp.Required()), mcp.WithString("evidence", mcp.Required(), mcp.Description("Text, such as a diff or a log.")),
		mcp.WithString("from", author...))

	s := server.NewMCPServer("postern-crosscheck", cli.Version(), server.WithToolCapabilities(false))
	s.AddTool(mcp.NewTool(string(crosscheck.Ask), ask...), t.call)
	s.AddTool(mcp.NewTool(string(crosscheck.Verify), verify...), t.call)
	return s
}

func (t *tools) call(ctx context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var r report.Report
	if request, err := t.request(call); err != nil {
		r = report.Failed(call.Params.Name, report.Failf(report.InvalidInput, "%v", err))
	} else {
		select {
		case t.turns <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		r = t.checker.Run(ctx, request)
		<-t.turns
	}
	text, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	result := mcp.NewToolResultStructured(jsontext.Value(text), string(text))
	result.IsError = r.Error != nil
	return result, err
}

func (t *tools) request(call mcp.CallToolRequest) (crosscheck.Request, error) {
	var arguments struct {
		Claim    string    `json:"claim"`
		Question string    `json:"question"`
		Evidence string    `json:"evidence"`
		From     string    `json:"from"`
		To       oneOrMore `json:"to"`
	}
	text, err := json.Marshal(call.GetArguments())
	if err = errors.Join(err, json.Unmarshal(text, &arguments, json.RejectUnknownMembers(true))); err != nil {
		return crosscheck.Request{}, fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
	}
	request := crosscheck.Request{
		Mode: crosscheck.Mode(call.Params.Name), From: cmp.Or(t.from, arguments.From), Subject: cmp.Or(arguments.Claim, arguments.Question),
		Evidence: []crosscheck.Input{crosscheck.Stream("evidence", strings.NewReader(arguments.Evidence))},
	}
	for _, name := range arguments.To {
		index := slices.Index(t.names, name)
		if index < 0 {
			return request, fmt.Errorf("%.100q is not a checker here; choose from %s", name, strings.Join(t.names, ", "))
		}
		if !slices.Contains(request.To, t.targets[index]) {
			request.To = append(request.To, t.targets[index])
		}
	}
	chosen := request.To != nil
	if !chosen {
		request.To = t.targets
	}
	for _, author := range []string{t.from, arguments.From} {
		if author == "" {
			continue
		}
		independent, _ := crosscheck.Independent(author, request.To)
		if len(independent) == 0 || chosen && len(independent) < len(request.To) {
			request.From = author // the check refuses, records that and says why
			break
		}
		request.To = independent
	}
	return request, nil
}

// oneOrMore is a list of strings, which models also give as a single one.
type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(o))
}
