package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/internal/userpath"
	"postern/policy"
	"postern/policy/scan"
)

func newScanImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE…",
		Short: "Turn another scanner's findings into policy",
		Long: `Import reads JSON reports of Snyk Agent Scan and Cisco MCP Scanner, or - for stdin.
A high finding denies its tool, and a medium one makes it ask. The rules are printed
as a policy; --write adds them to yours.`,
		Example: "  postern scan import snyk.json --write",
		Args:    cobra.MinimumNArgs(1),
	}
	server := cmd.Flags().String("server", "", "the server's `NAME`, where the report has none (default: the rule holds for all servers)")
	file := cmd.Flags().String("policy", "", "the policy `FILE` that --write changes (default: your own)")
	write := cmd.Flags().Bool("write", false, "add the rules to the policy")
	cli.JSONFlag(cmd) // the output is JSON anyway
	cmd.RunE = func(cmd *cobra.Command, reports []string) error {
		var findings []scan.Finding
		for _, report := range reports {
			text, err := readScanInput(report)
			if err != nil {
				return cli.Usagef("%w", err)
			}
			found, skipped, err := scan.ParseForeign(text)
			if err != nil {
				return cli.Usagef("%s: %w", report, err)
			}
			if skipped > 0 {
				cli.Notef("%s: left out %s about something other than a tool or a server", report, termtext.Plural(skipped, "finding"))
			}
			for _, f := range found {
				f.Server = cmp.Or(f.Server, *server)
				findings = append(findings, f)
			}
		}
		rules := scan.Rules(findings)
		if *write {
			if err := saveImported(*file, rules); err != nil {
				return err
			}
		} else if len(rules) > 0 {
			cli.Notef("nothing is changed yet; add these rules to your policy with --write")
		}
		return cli.PrintJSON(cmd.OutOrStdout(), struct {
			Rules []scan.Rule `json:"rules"`
		}{rules})
	}
	return cmd
}

func saveImported(path string, rules []scan.Rule) error {
	dir, err := state.Open()
	if err != nil {
		return err
	}
	if path, err = userpath.Expand(cmp.Or(path, dir.Policy()), ""); err != nil {
		return err
	}
	var added int
	err = policy.Edit(dir, path, func(text []byte) (_ []byte, err error) {
		text, added, err = scan.AddRules(text, rules)
		return text, err
	})
	if err == nil {
		cli.Notef("added %s to %s", termtext.Plural(added, "rule"), path)
	}
	return err
}
