package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mark3labs/mcp-go/server"
	"github.com/spf13/cobra"

	"postern/broker/crosscheck"
	"postern/broker/crosscheck/mcpserver"
	"postern/broker/crosscheck/report"
	"postern/internal/cli"
	"postern/internal/textfile"
)

const tokenVariable = "POSTERN_CROSSCHECK_TOKEN"

func newMCP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp --to CHECKER…",
		Short: "Offer ask and verify as MCP tools",
		Long: `Mcp serves the tools ask and verify on stdio, or with --http on loopback. Callers choose
among the checkers that --to names. The provider in --from never checks, whomever they name.

Over HTTP they must bear a token: the one in --token-file or $` + tokenVariable + `,
or else a new one that is printed.`,
		Example: "  postern crosscheck mcp --from anthropic --to codex --to openai:MODEL",
		Args:    cobra.NoArgs,
	}
	operator := addOperatorFlags(cmd)
	address := cmd.Flags().String("http", "", "serve Streamable HTTP at the loopback `ADDRESS`, such as 127.0.0.1:8765")
	tokenFile := cmd.Flags().String("token-file", "", "read the bearer token from `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		targets, err := operator.targets()
		if err != nil {
			return err
		}
		if operator.from != "" {
			if _, failure := crosscheck.Independent(operator.from, targets); failure != nil {
				return failure
			}
		}
		token, err := readToken(*tokenFile)
		if err != nil {
			return err
		}
		checker, err := operator.open(token)
		if err != nil {
			return err
		}
		tools := mcpserver.New(checker, targets, operator.from)
		limit := 6*int64(operator.limit) + 1<<20 // JSON can spell a byte of evidence with six.
		if *address != "" {
			err = serveHTTP(cmd.Context(), *address, tools, token, limit)
		} else {
			err = mcpserver.ServeStdio(cmd.Context(), os.Stdin, os.Stdout, tools, limit)
		}
		_, unsealed := checker.Log.Seal("ended")
		return errors.Join(err, unsealed)
	}
	return cmd
}

// readToken returns "" if the operator chose none.
func readToken(file string) (string, error) {
	const shortest = 16
	token := os.Getenv(tokenVariable)
	os.Unsetenv(tokenVariable) // checkers inherit the environment
	if file != "" {
		text, err := textfile.Read(file, 4096)
		if err != nil {
			return "", err
		}
		token = string(text)
	}
	if token = strings.TrimSpace(token); (file != "" || token != "") && len(token) < shortest {
		return "", fmt.Errorf("the token must have at least %d characters", shortest)
	}
	return token, nil
}

func serveHTTP(ctx context.Context, address string, tools *server.MCPServer, chosen string, limit int64) error {
	listener, err := mcpserver.Listen(address)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	token := cmp.Or(chosen, rand.Text())
	if chosen == "" {
		cli.Notef("the bearer token is %s", token)
	}
	cli.Notef("listening on http://%s%s", listener.Addr(), mcpserver.Path)
	if err := mcpserver.ServeHTTP(ctx, listener, tools, token, limit); err != nil {
		return report.Failf(report.Transport, "%v", err)
	}
	return nil
}
