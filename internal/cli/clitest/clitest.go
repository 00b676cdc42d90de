// Package clitest holds a command tree to the habits that all of Postern shares.
package clitest

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Check tests the commands below build's root, whose path is as people type it.
// Those named in noReport end with no result, and so need no --json.
func Check(t *testing.T, build func() *cobra.Command, noReport ...string) {
	t.Helper()
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.DisableFlagParsing {
			return // it hands over to another program, which has its own test
		}
		checkHelp(t, cmd)
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { checkFlag(t, cmd, flag) })
		if reports := cmd.Runnable() && !slices.Contains(noReport, cmd.CommandPath()); reports != (cmd.Flag("json") != nil) {
			t.Errorf("%s: it takes --json if and only if it reports", cmd.CommandPath())
		}
		for _, words := range examples(t, cmd) {
			checkExample(t, build(), words)
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(build())
}

func checkHelp(t *testing.T, cmd *cobra.Command) {
	t.Helper()
	switch path := cmd.CommandPath(); {
	case cmd.Short == "" || len(cmd.Short) > 80 || strings.HasSuffix(cmd.Short, "."):
		t.Errorf("%s: its summary is one short line with no full stop", path)
	case !strings.Contains(cmd.Example, path):
		t.Errorf("%s: no example shows it", path)
	case cmd.HasParent() && cmd.Parent().Groups() != nil && cmd.GroupID == "" && cmd.Name() != "version":
		t.Errorf("%s: it is in no group", path)
	case strings.Contains(cmd.Use, "...") || strings.Count(cmd.UseLine(), "flags]") > 1:
		t.Errorf("%s: its usage is spelled %q", path, cmd.UseLine())
	}
}

func checkFlag(t *testing.T, cmd *cobra.Command, flag *pflag.Flag) {
	t.Helper()
	shorthands := map[string]string{"out": "o", "follow": "f", "watch": "w", "yes": "y"}
	placeholder, usage := pflag.UnquoteUsage(flag)
	switch where := cmd.CommandPath() + " --" + flag.Name; {
	case flag.Hidden:
	case placeholder != strings.ToUpper(placeholder):
		t.Errorf("%s: help calls its value %q; name it in capitals, between back quotes", where, placeholder)
	case usage == "" || strings.HasSuffix(usage, "."):
		t.Errorf("%s: its help is a phrase with no full stop", where)
	case flag.Shorthand != shorthands[flag.Name]:
		t.Errorf("%s: its letter is %q, and elsewhere %q", where, flag.Shorthand, shorthands[flag.Name])
	}
}

// examples returns the words of each simple command in cmd's example.
func examples(t *testing.T, cmd *cobra.Command) (lines [][]string) {
	t.Helper()
	script, err := syntax.NewParser().Parse(strings.NewReader(cmd.Example), "")
	if err != nil {
		t.Fatalf("%s: its example is not shell: %v", cmd.CommandPath(), err)
	}
	for node := range syntax.Preorder(script) {
		if call, ok := node.(*syntax.CallExpr); ok {
			words, _ := expand.Fields(nil, call.Args...) // none, if it runs a command for a word
			lines = append(lines, words)
		}
	}
	return lines
}

// checkExample parses an example that is for root's program, and runs nothing.
func checkExample(t *testing.T, root *cobra.Command, words []string) {
	t.Helper()
	program := strings.Fields(root.CommandPath())
	words = words[max(slices.Index(words, program[0]), 0):] // after sudo
	if len(words) < len(program) || !slices.Equal(words[:len(program)], program) {
		return
	}
	cmd, args, err := root.Find(words[len(program):])
	if err == nil && !cmd.DisableFlagParsing {
		// An example may stand in for a value, as HEX does, so the values are not read.
		cmd.InheritedFlags() // which adds them to the others
		if err = cmd.Flags().ParseAll(args, func(*pflag.Flag, string) error { return nil }); err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
	}
	if err != nil {
		t.Errorf("the example %q: %v", words, err)
	}
}
