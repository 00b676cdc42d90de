package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"postern/broker/register"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/userpath"
)

const nameTheTools = "say which tools to allow with --allow-tool GLOB or --ask-tool GLOB ('*' is all), and what the server may reach\n" +
	"with --allow-read DIR, --allow-write DIR and --allow-host HOST. 'postern tools -- COMMAND' lists the tools;\n" +
	"in a terminal, register lets you pick from them."

func newRegister() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "register --config FILE (--server NAME | --all) [flags]",
		Short: "Put a server in a client's config behind Postern",
		Long: `Register rewrites an entry in place so that the client starts it through
'postern serve'. All other bytes stay, and 'postern unregister' undoes it.
In a terminal, without --allow-tool, it shows the server's tools to pick from.

To change an entry, register it again: any tool replaces its tools, any grant
replaces its grants, and what you leave out stays. The flags after --reset are
serve's, and are written into the entry.`,
		Example: `  postern register --config ~/.cursor/mcp.json --server files
  postern register --config .mcp.json --server github --allow-tool 'get_*' --allow-host api.github.com`,
		GroupID: groupStart,
		Args:    cobra.NoArgs,
	}
	var r registration
	r.target.add(cmd)
	cmd.Flags().BoolVar(&r.reset, "reset", false, "drop the flags that a brokered entry already has")
	serve := new(cobra.Command)
	checked := addServeFlags(serve)
	cmd.Flags().SortFlags = false
	for _, name := range notForRegister {
		serve.Flags().Lookup(name).Hidden = true
	}
	cmd.Flags().AddFlagSet(serve.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if r.given, err = givenFlags(serve.Flags()); err != nil {
			return err
		}
		if _, err := checked.config([]string{"the entry's command"}); err != nil {
			return err
		}
		switch {
		case r.target.path != "" && r.target.servers == nil && !r.target.all:
			return cli.Usagef("name an entry with --server, or take --all")
		case len(r.target.servers) != 1 && r.given.Has("name"):
			return cli.Usagef("--name is for one server; two must not share a name")
		}
		checked.noteCommas()
		r.picker = newPicker(cmd)
		return r.run(cmd)
	}
	return cmd
}

// notForRegister are serve's flags that come from the entry, or that must not hold at every start.
var notForRegister = []string{"url", "url-env", "header", "header-env", register.RestoreFlag, "refresh"}

// givenFlags returns serve's flags as they were given, with paths that hold in any folder.
func givenFlags(serve *pflag.FlagSet) (given register.Flags, err error) {
	paths := append([]string{"allow-read", "allow-write"}, fileFlags...)
	serve.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		switch {
		case !flag.Changed:
		case slices.Contains(notForRegister, flag.Name):
			err = cli.Usagef("--%s is only for serve; register takes a URL and headers from the entry", flag.Name)
		case flag.NoOptDefVal != "":
			given = append(given, "--"+flag.Name+"="+values[0])
		case slices.Contains(paths, flag.Name):
			given = given.With(flag.Name, anchored(values)...)
		default:
			given = given.With(flag.Name, values...)
		}
	})
	return given, err
}

// maxAdvised bounds the entries whose programs are looked for, which costs more than all else.
const maxAdvised = 1000

// registration is one run of register.
type registration struct {
	target configFlags
	given  register.Flags
	reset  bool
	picker *picker // nil without a terminal
}

func (r *registration) run(cmd *cobra.Command) error {
	config, indexes, err := r.target.open()
	if err != nil {
		return err
	}
	dir, err := state.Locate()
	if err != nil {
		return err
	}
	draft := config.Draft(dir, func(warning string) { cli.Notef("%s", warning) })
	var changes []entryChange
	var failure error
	for _, i := range indexes {
		e := config.Entries[i]
		flags, err := r.flagsFor(e, draft, i)
		if err == nil {
			flags, err = draft.Add(i, flags)
		}
		_, fatal := errors.AsType[*cli.ExitError](err)
		switch {
		case err == nil:
			changes = append(changes, entryChange{e.Label(), flags})
			if len(changes) <= maxAdvised {
				r.warnIfUnstartable(e, flags)
			}
		case fatal:
			return err
		case !errors.Is(err, register.ErrSkipped):
			cli.Notef("%s is left as it is: %v", e.Label(), err)
			if e.Problem == "" || !r.target.all {
				failure = cli.Exit(1)
			}
		}
	}
	if changes == nil {
		return cmp.Or(failure, errors.New("nothing was registered"))
	}
	text, err := draft.Text()
	if err != nil {
		return err
	}
	if err := r.target.finish(cmd.OutOrStdout(), config, text, "brokered with", changes); err != nil {
		for _, change := range changes {
			if r.picker != nil {
				cli.Notef("your choice for %s was %s", change.Name, change.Flags)
			}
		}
		return err
	}
	return failure
}

func (r *registration) flagsFor(e register.Entry, draft *register.Draft, index int) (register.Flags, error) {
	if e.Problem != "" {
		return nil, errors.New(e.Problem)
	}
	flags := draft.Flags(index, r.given, r.reset)
	hasTools := flags.Has(register.ToolFlags...) || flags.Has("policy")
	// A brokered entry that is named with nothing to change is chosen anew.
	revisit := e.Brokered && len(r.given) == 0 && !r.target.all
	switch {
	case r.picker != nil && (!hasTools || revisit):
		return r.picker.pick(e, flags)
	case hasTools || e.Brokered && !r.reset:
	case r.target.dryRun:
		cli.Notef("%s would have no tools: %s", e.Label(), nameTheTools)
	default:
		return nil, cli.Usagef("%s: %s", e.Label(), nameTheTools)
	}
	return flags, nil
}

// warnIfUnstartable says now what the client would only show as a failed server.
// It is no refusal: the client may have another PATH.
func (r *registration) warnIfUnstartable(e register.Entry, flags register.Flags) {
	e.ServeArgs = flags
	e, unknown := e.Expand(os.LookupEnv)
	if _, err := defaultName(e); err != nil && unknown == nil {
		cli.Notef("warning: %s will not start like this: %v", e.Label(), err)
	}
	for _, path := range slices.Concat(e.ServeArgs.All("allow-read"), e.ServeArgs.All("allow-write")) {
		path, _ := userpath.Expand(path, e.Dir) // serve's flags have refused an empty one
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && unknown == nil {
			cli.Notef("warning: %s will not start until the granted %s exists", e.Label(), path)
		}
	}
	if r.picker != nil && !r.given.Has(register.ToolFlags...) || flags.Has("allow-read", "allow-write") {
		return
	}
	if grants := register.ProposePaths(e).Flags(); grants != nil {
		// Any grant replaces all, so the others must be given again.
		grants = append(register.Flags{}.With("allow-host", flags.All("allow-host")...).With("pass-env", flags.All("pass-env")...), grants...)
		cli.Notef("%s names paths that are outside its sandbox; to grant them, register it again with %s (or --allow-write)", e.Label(), grants)
	}
}
