package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"postern/broker/hook"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy"
)

// exitNoVerdict keeps a policy that does not load from looking like an ask.
const exitNoVerdict = 3

func newPolicyExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [SERVER/]TOOL [ARGUMENTS]",
		Short: "Try a call against the policy",
		Long: "Prints the verdict, the rule and the reason. Runs nothing and counts nothing.\n" +
			"ARGUMENTS is a JSON object. Exit status: 0 allow, 1 ask, 2 deny, 3 the policy does not load.",
		Example: "  postern policy explain files/write_file '{\"path\": \"/etc/hosts\"}'\n" +
			"  postern policy explain --hook WebFetch '{\"url\": \"https://example.com\"}'",
		Args: cobra.MaximumNArgs(2),
	}
	var action policy.Action
	cmd.Flags().StringVar(&action.Server, "server", "", "the server's `NAME`; TOOL is then taken whole")
	cmd.Flags().StringVar(&action.Tool, "tool", "", "the tool's `NAME`, taken whole")
	arguments := cmd.Flags().String("args", "{}", "the arguments, as `JSON`")
	cmd.Flags().StringArrayVar(&action.Scopes, "scope", nil, "as the gateway would for a token with this `SCOPE`")
	asHook := cmd.Flags().Bool("hook", false, "as a hook would: with its built-in rules, and passing a tool that no rule names")
	load, asJSON := addPolicyLayers(cmd), cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if action.Tool == "" && len(args) > 0 {
			action.Tool, args = args[0], args[1:]
			if i := strings.LastIndex(action.Tool, "/"); i >= 0 && action.Server == "" {
				action.Server, action.Tool = action.Tool[:i], action.Tool[i+1:]
			}
		}
		if action.Tool == "" {
			return cli.Usagef("name the tool to try")
		}
		action.Arguments = []byte(append(args, *arguments)[0])
		if value := jsontext.Value(action.Arguments); value.Kind() != '{' || !value.IsValid(jsontext.AllowInvalidUTF8(true)) {
			return cli.Usagef(`the arguments must be one JSON object with no repeated key, such as '{"path": "/tmp/a"}'`)
		}
		action.Dir, _ = os.Getwd()
		p, err := load()
		if _, isUsage := errors.AsType[*cli.ExitError](err); isUsage {
			return err
		}
		if err != nil {
			return &cli.ExitError{Code: exitNoVerdict, Err: err}
		}
		home, _ := state.Locate() // load has found it
		if *asHook {
			action.Origin = policy.Hook
		}
		d := p.Decide(action)
		if *asHook && string(action.Arguments) != "{}" { // without any, the question is about the tool
			d = hook.Explain(p, action, home).Decision
		}
		noteHalt(home)
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), d)
		} else {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), termtext.Block(strings.TrimSpace(fmt.Sprintf("%s (rule %s)\n%s\n%s", d.Verdict, d.Rule, d.Reason, d.Remedy))))
		}
		if err != nil {
			return err
		}
		return cli.Exit(int(d.Verdict))
	}
	return cmd
}
