package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"postern/broker/register"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
)

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Find your MCP servers and put them behind Postern, one by one",
		Long: `Init finds the configs of your MCP clients and walks through their servers. It
starts none before you agree. Without a terminal it changes nothing, and prints
the register command for each.`,
		Example: "  postern init",
		GroupID: groupStart,
		Args:    cobra.NoArgs,
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "print each change as a diff, and write nothing")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := state.Locate()
		if err != nil {
			return err
		}
		report, out := takeInventory(dir, nil), cmd.OutOrStdout()
		report.Servers = slices.DeleteFunc(report.Servers, func(s register.Status) bool { return s.Config == "" })
		if *asJSON {
			return cli.PrintJSON(out, report)
		}
		for _, problem := range report.Problems {
			cli.Notef("%s", problem)
		}
		if len(report.Servers) == 0 {
			fmt.Fprintln(out, "No MCP server was found in your clients' configs. For a config in an unusual place,\nuse 'postern register --config FILE --all'. To see Postern at work, run 'postern demo'.")
			return nil
		}
		exposed := slices.DeleteFunc(slices.Clone(report.Servers), func(s register.Status) bool { return s.Brokered })
		fmt.Fprintf(out, "Found %s in your clients' configs; %d not brokered.\n", termtext.Plural(len(report.Servers), "server"), len(exposed))
		picker := newPicker(cmd)
		if _, err := register.Self(); err != nil && picker != nil && len(exposed) > 0 {
			return err // before any question, rather than after each
		}
		for _, s := range exposed {
			fmt.Fprintf(out, "\n%s\n", termtext.Line(fmt.Sprintf("%s, in %s's %s: %s", qualifiedName(s), s.Client, s.Config, s.Target)))
			target := configFlags{path: s.Config, servers: []string{s.Name}, scope: s.Scope, dryRun: *dryRun}
			if filepath.Base(s.Config) == ".claude.json" && s.Scope == "" {
				target.scope = "user"
			}
			switch {
			case s.Problem != "":
				fmt.Fprintln(out, "  It cannot be brokered:", termtext.Line(s.Problem))
			case picker == nil:
				fmt.Fprintln(out, "  postern register", termtext.Line(target.words().With("allow-tool", "TOOL").String()))
			default:
				if err := offer(cmd, &registration{target: target, picker: picker}); err != nil {
					return err
				}
			}
		}
		if picker == nil && len(exposed) > 0 {
			cli.Notef("nothing was changed. Run init in a terminal to pick tools from a list, or fill in TOOL above")
		}
		return nil
	}
	return cmd
}

// qualifiedName tells apart entries of one name, and says if the client does not start one.
func qualifiedName(s register.Status) string {
	var notes []string
	if s.Scope != "" {
		notes = append(notes, "in "+s.Scope)
	}
	if s.Disabled {
		notes = append(notes, "disabled")
	}
	if notes == nil {
		return s.Name
	}
	return s.Name + " (" + strings.Join(notes, "; ") + ")"
}

// offer registers one server if the person agrees. Each is saved on its own, so
// that a failure or Ctrl-C loses no earlier answer.
func offer(cmd *cobra.Command, r *registration) error {
	agreed, err := r.picker.confirm("Put it behind Postern? This starts it once, to list its tools.")
	if agreed {
		err = r.run(cmd)
	}
	switch exit, reported := errors.AsType[*cli.ExitError](err); {
	case err == nil:
	case !reported:
		cli.Notef("%v", err)
	case exit.Err != nil:
		return err
	default: // the advice names flags, which init does not take
		cli.Notef("to try it again, with or without flags: postern register %s", r.target.words())
	}
	return nil
}
