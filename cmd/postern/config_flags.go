package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"postern/broker/register"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
)

// configFlags name entries of a client's config, and say how to report their change.
type configFlags struct {
	path, scope         string
	servers             []string
	all, dryRun, asJSON bool
}

func (f *configFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.path, "config", "", "the client's config `FILE`; 'postern status' lists them")
	flags.StringArrayVar(&f.servers, "server", nil, "change the entry called `NAME`")
	flags.BoolVar(&f.all, "all", false, "change every entry")
	flags.StringVar(&f.scope, "scope", "", "in Claude Code's own file, only this `SCOPE`: user, or a project's folder")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the change as a diff, and write nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
}

func (f *configFlags) open() (*register.Config, []int, error) {
	switch {
	case f.path == "":
		return nil, nil, cli.Usagef("name the client's config with --config; 'postern status' lists them")
	case f.all && f.servers != nil:
		return nil, nil, cli.Usagef("give --server or --all, not both")
	}
	config, err := register.Open(f.path)
	if err != nil {
		return nil, nil, err
	}
	indexes, err := config.Select(f.servers, f.scope)
	return config, indexes, err
}

type entryChange struct {
	Name  string         `json:"name"`
	Flags register.Flags `json:"flags,omitempty"`
}

// finish saves the new text, or shows it, and says what was done to each entry.
func (f *configFlags) finish(out io.Writer, config *register.Config, text []byte, done string, changes []entryChange) error {
	report := struct {
		Config  string        `json:"config"`
		Servers []entryChange `json:"servers"`
		Written bool          `json:"written"`
		Backup  string        `json:"backup,omitempty"`
		Diff    string        `json:"diff,omitempty"`
	}{Config: config.File.Path, Servers: changes}
	if f.dryRun {
		report.Diff = config.Diff(text)
	} else {
		dir, err := state.Open()
		if err != nil {
			return err
		}
		if report.Backup, err = config.Save(text, dir); err != nil {
			return err
		}
		report.Written = report.Backup != ""
	}
	var lines []string
	for _, change := range changes {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s: %s %s", change.Name, done, change.Flags), " "))
	}
	switch {
	case f.asJSON:
		return cli.PrintJSON(out, report)
	case report.Diff != "":
		_, err := io.WriteString(out, termtext.Block(report.Diff))
		return err
	case report.Written:
		lines = append(lines, fmt.Sprintf("Saved %s; restart the client to use it. The old file is in %s", report.Config, report.Backup))
	default:
		lines = append(lines, report.Config+" needs no change.")
	}
	for _, line := range lines {
		fmt.Fprintln(out, termtext.Line(line))
	}
	return nil
}

// words gives the flags back as they would be typed.
func (f *configFlags) words() register.Flags {
	words := register.Flags{}.With("config", f.path).With("server", f.servers...)
	if f.scope != "" {
		words = words.With("scope", f.scope)
	}
	return words
}
