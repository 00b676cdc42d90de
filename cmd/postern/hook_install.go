package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"postern/broker/hook"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
)

func newHookInstall() *cobra.Command {
	return settingsCommand("install", "Add the hook to an agent's settings", "The hook is already in %s.", (*hook.Agent).Install)
}

func newHookUninstall() *cobra.Command {
	return settingsCommand("uninstall", "Take the hook out of an agent's settings", "The hook is not in %s.", (*hook.Agent).Uninstall)
}

func settingsCommand(verb, short, nothingToDo string, plan func(*hook.Agent, string, state.Dir) (*hook.Change, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use:       verb + " AGENT",
		Short:     short,
		Long:      short + ". AGENT is claude, codex, gemini or cursor.\nThe change is printed, and saved only with --write.",
		Example:   fmt.Sprintf("  postern hook %s claude\n  postern hook %[1]s claude --write", verb),
		Args:      cobra.ExactArgs(1),
		ValidArgs: agentNames(),
	}
	write := cmd.Flags().Bool("write", false, "save the change")
	project := cmd.Flags().Bool("project", false, "change this folder's settings, not your own for all projects")
	settings := cmd.Flags().String("settings", "", "change this `FILE`")
	cmd.MarkFlagsMutuallyExclusive("project", "settings")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		agent, err := hook.Find(args[0])
		if err != nil {
			return cli.Usagef("%w", err)
		}
		// An unset shell variable must not come to mean the user's own settings.
		if *settings == "" && cmd.Flags().Changed("settings") {
			return cli.Usagef("the name of the settings file is empty")
		}
		path, err := settingsPath(agent, *project, *settings)
		if err != nil {
			return err
		}
		home, err := state.Locate()
		if err != nil {
			return err
		}
		change, err := plan(agent, path, home)
		if err == nil && *write {
			err = change.Save()
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), change)
		}
		printSettingsChange(cmd.OutOrStdout(), change, nothingToDo)
		return nil
	}
	return cmd
}

func settingsPath(agent *hook.Agent, project bool, file string) (string, error) {
	switch {
	case file != "":
		return filepath.Abs(file)
	case project:
		dir, err := os.Getwd()
		return agent.ProjectSettings(dir), err
	}
	return agent.UserSettings()
}

func printSettingsChange(w io.Writer, change *hook.Change, nothingToDo string) {
	fmt.Fprint(w, termtext.Block(change.Diff))
	switch {
	case change.Diff == "":
		cli.Notef(nothingToDo, change.Path)
	case !change.Saved:
		cli.Notef("Nothing was saved. To save it, add --write.")
		return
	case change.Backup != "":
		cli.Notef("Saved %s. The old file is in %s.", change.Path, change.Backup)
	default:
		cli.Notef("Saved %s.", change.Path)
	}
	for _, note := range change.Notes {
		cli.Notef("%s", note)
	}
}
