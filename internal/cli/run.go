package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Run executes a command tree and returns the exit status. Whatever goes wrong
// before a command's RunE starts is a usage error. An error from RunE is
// status 1 unless it is an [ExitError].
func Run(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.Flags().VisitAll(markRepeatable)
		help(cmd, args)
	})
	started := false
	conform(root, &started)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*ExitError](err)
	switch {
	case ok && exit.Err == nil:
		return exit.Code
	case !started && !ok, ok && exit.Code == ExitUsage:
		Notef("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath())
		return ExitUsage
	case ok:
		Notef("%v", err)
		return exit.Code
	}
	Notef("%v", err)
	return 1
}

// conform gives every command the same usage errors, and has it set *started when it runs.
func conform(cmd *cobra.Command, started *bool) {
	run, check := cmd.RunE, cmd.Args
	switch {
	case run != nil:
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
		if check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error { return explainArgs(cmd, args, check(cmd, args)) }
		}
	case cmd.Name() == "help":
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			_, _, err := cmd.Root().Find(args)
			return err
		}
	case cmd.HasParent(): // it only groups others
		cmd.Args = func(cmd *cobra.Command, args []string) error { return explainArgs(cmd, args, cobra.NoArgs(cmd, args)) }
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, name := range subjects {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Value.Type() == "string" {
			flag.Value = single{flag.Value, flag}
		}
	}
	for _, sub := range cmd.Commands() {
		conform(sub, started)
	}
}

// explainArgs rewords cobra's own errors, which call a stray word a command and
// count arguments without naming them.
func explainArgs(cmd *cobra.Command, args []string, err error) error {
	isCobras := func(prefix string) bool { return strings.HasPrefix(err.Error(), prefix) }
	switch {
	case err == nil || !slices.ContainsFunc([]string{"unknown command", "accepts ", "requires at least"}, isCobras):
		return err
	case cmd.HasSubCommands() && isCobras("unknown command"):
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("%w; it has %s", err, strings.Join(names, ", "))
	case len(args) == 0:
		return fmt.Errorf("an argument is missing. Usage: %s", cmd.UseLine())
	}
	err = fmt.Errorf("the arguments do not fit. Usage: %s", cmd.UseLine())
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.NoOptDefVal != "" && flag.Value.Type() != "bool" {
			err = fmt.Errorf("%w\n(a value for --%s goes after an equals sign)", err, flag.Name)
		}
	})
	return err
}

// subjects are the flags that name what a command works on. If the last of two
// counted, the first would seem to have been checked or changed.
var subjects = []string{"config", "file", "server", "statement"}

type single struct {
	pflag.Value
	flag *pflag.Flag
}

func (s single) Set(value string) error {
	if s.flag.Changed && value != s.String() {
		return errors.New("it takes only one; run the command once for each")
	}
	return s.Value.Set(value)
}

func markRepeatable(flag *pflag.Flag) {
	if _, isList := flag.Value.(pflag.SliceValue); isList && !strings.Contains(flag.Usage, "repeatable") {
		flag.Usage += "; repeatable"
	}
}
