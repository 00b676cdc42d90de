package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/internal/userpath"
	"postern/internal/wellknown"
	"postern/policy"
)

func newPolicy() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "policy",
		Short:   "Show, try and choose the rules for tool calls",
		Example: "  postern policy use strict\n  postern policy show\n  postern policy explain write_file '{\"path\": \"/etc/hosts\"}'",
		GroupID: groupPolicy,
	}
	cmd.AddCommand(newPolicyShow(), newPolicyExplain(), newPolicyTemplates(), newPolicyUse(), newPolicyTrust())
	return cmd
}

// addPolicyLayers gives a command the flags that shape serve's policy, and
// returns the function that loads it.
func addPolicyLayers(cmd *cobra.Command) func() (*policy.Policy, error) {
	sources := policy.Sources{ProjectDir: ".", Warn: func(text string) { cli.Notef("%s", text) }}
	cmd.Flags().StringVar(&sources.File, "policy", "", "read this `FILE` instead of your own policy")
	cmd.Flags().StringArrayVar(&sources.Flags.AllowTools, "allow-tool", nil, "as if serve had this `GLOB`")
	cmd.Flags().StringArrayVar(&sources.Flags.AskTools, "ask-tool", nil, "as if serve had this `GLOB`")
	return func() (p *policy.Policy, err error) {
		if err := sources.Flags.Validate(); err != nil {
			return nil, cli.Usagef("%w", err)
		}
		if sources.State, err = state.Locate(); err != nil {
			return nil, err
		}
		live, err := policy.Open(sources)
		if err != nil {
			return nil, err
		}
		return live.Current()
	}
}

func newPolicyShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show",
		Short:   "Print the merged policy, and where each part came from",
		Example: "  postern policy show\n  postern policy show --policy team.json",
		Args:    cobra.NoArgs,
	}
	load, asJSON := addPolicyLayers(cmd), cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := load()
		if err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				Hash     string           `json:"hash"`
				Settings []policy.Setting `json:"settings"`
			}{p.Hash(), p.Settings()})
		}
		return printSettings(cmd.OutOrStdout(), p.Settings())
	}
	return cmd
}

// printSettings groups by source. Values come last, since a rule is long.
func printSettings(out io.Writer, settings []policy.Setting) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var sources []string
	for _, s := range settings {
		if !slices.Contains(sources, s.Source) {
			sources = append(sources, s.Source)
		}
	}
	for _, source := range sources {
		fmt.Fprintf(table, "From %s:\n", termtext.Line(source))
		for _, s := range settings {
			if s.Source != source {
				continue
			}
			line, note := "", ""
			if s.Line > 0 {
				line = fmt.Sprintf("line %d\t", s.Line)
			}
			if s.Ignored {
				note = "  (ignored: the file is not trusted)"
			}
			fmt.Fprintf(table, "  %s%s\t%s%s\n", line, termtext.Line(s.Key), termtext.JSON(s.Value), note)
		}
	}
	return table.Flush()
}

func newPolicyTemplates() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "templates [NAME]",
		Short:   "List the ready-made policies, or print one",
		Example: "  postern policy templates\n  postern policy templates ci > postern.policy.json",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		templates, out := policy.Templates(), cmd.OutOrStdout()
		if len(args) == 1 {
			t, err := findTemplate(args[0])
			if err != nil {
				return err
			}
			templates = []policy.Template{t}
		}
		switch {
		case *asJSON:
			return cli.PrintJSON(out, map[string][]policy.Template{"templates": templates})
		case len(args) == 1:
			fmt.Fprint(out, templates[0].Text)
		default:
			for _, t := range templates {
				fmt.Fprintf(out, "%-10s %s\n", t.Name, t.Summary)
			}
		}
		return nil
	}
	return cmd
}

func findTemplate(name string) (policy.Template, error) {
	var names []string
	for _, t := range policy.Templates() {
		if names = append(names, t.Name); t.Name == name {
			return t, nil
		}
	}
	return policy.Template{}, cli.Usagef("there is no template %q, only %q", name, names)
}

func newPolicyUse() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "use TEMPLATE",
		Short:   "Make a template your policy, keeping the servers' grants",
		Example: "  postern policy use strict\n  postern policy use ci --project",
		Args:    cobra.ExactArgs(1),
	}
	file := cmd.Flags().String("policy", "", "write this `FILE` instead of your own policy")
	project := cmd.Flags().Bool("project", false, "write ./"+wellknown.ProjectPolicy+" instead of your own policy")
	force := cmd.Flags().Bool("force", false, "replace settings of your own; a copy is kept")
	cmd.MarkFlagsMutuallyExclusive("policy", "project")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := findTemplate(args[0])
		if err != nil {
			return err
		}
		dir, err := state.Open()
		if err != nil {
			return err
		}
		switch {
		case *project:
			*file = wellknown.ProjectPolicy
		case *file == "":
			*file = dir.Policy()
		}
		path, err := userpath.Expand(*file, "")
		if err != nil {
			return err
		}
		backup, err := t.Use(dir, path, *force)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s has settings of your own; add --force to replace them, or copy from 'postern policy templates %s'", path, t.Name)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), struct {
				Path     string `json:"path"`
				Template string `json:"template"`
				Backup   string `json:"backup,omitempty"`
			}{path, t.Name, backup})
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s now holds the %s policy.\n", termtext.Line(path), t.Name)
		if backup != "" {
			fmt.Fprintf(cmd.OutOrStdout(), "The old file is kept as %s.\n", termtext.Line(backup))
		}
		return nil
	}
	return cmd
}

func newPolicyTrust() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust [FILE]",
		Short: "Let this project's policy file loosen too, as it is now",
		Long: "A project's " + wellknown.ProjectPolicy + " can only tighten the policy until you trust it.\n" +
			"This pins its hash and prints what it sets. Any later edit ends the trust.",
		Example: "  postern policy trust\n  postern policy trust --revoke",
		Args:    cobra.MaximumNArgs(1),
	}
	revoke := cmd.Flags().Bool("revoke", false, "end the trust")
	cmd.Flags().BoolP("yes", "y", false, "")
	_ = cmd.Flags().MarkHidden("yes") // nothing is asked; accepted as 'lock approve' takes it
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := state.Open()
		if err != nil {
			return err
		}
		file, err := userpath.Expand(append(args, ".")[0], "")
		if err != nil {
			return err
		}
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			file = policy.ProjectFile(file)
		}
		var settings []policy.Setting
		if *revoke {
			err = policy.Distrust(dir, file)
		} else {
			settings, err = policy.Trust(dir, file)
		}
		switch out := cmd.OutOrStdout(); {
		case err != nil:
		case *asJSON:
			err = cli.PrintJSON(out, struct {
				Path     string           `json:"path"`
				Trusted  bool             `json:"trusted"`
				Settings []policy.Setting `json:"settings"`
			}{file, !*revoke, settings})
		case *revoke:
			_, err = fmt.Fprintf(out, "%s can now only tighten.\n", termtext.Line(file))
		default:
			fmt.Fprintf(out, "Trusted %s until it changes.\n", termtext.Line(file))
			err = printSettings(out, settings)
		}
		return err
	}
	return cmd
}
