package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"postern/broker/launch"
	"postern/broker/sandbox"
	"postern/internal/cli"
	"postern/isolate"
	"postern/isolate/egress"
)

// sandboxFlags are the grants, and all else that shapes a sandbox.
type sandboxFlags struct {
	grantFlags
	mode                isolate.Mode
	publish, fetchHosts []string
	refresh             bool
	processes, files    uint32
	memory, tmp         cli.ByteSize
}

func (f *sandboxFlags) add(cmd *cobra.Command) {
	f.grantFlags.add(cmd)
	flags := cmd.Flags()
	flags.Var(&f.mode, "isolate", "`MODE` on uses the best sandbox this host has, required only the full one, off none")
	flags.Lookup("isolate").NoOptDefVal = "on"
	flags.StringArrayVar(&f.publish, "publish", nil, "let this host's loopback reach the server's `PORT`, such as an OAuth callback")
	flags.StringArrayVar(&f.fetchHosts, "allow-fetch-host", nil, "let npx or uvx reach `HOST[:PORT]` while it fetches, besides the registry")
	flags.BoolVar(&f.refresh, "refresh", false, "fetch the npx or uvx package anew")
	flags.Uint32Var(&f.processes, "max-processes", 0, "allow at most `N` processes and threads (default "+strconv.Itoa(isolate.DefaultProcesses)+")")
	flags.Uint32Var(&f.files, "max-open-files", 0, "allow each process at most `N` open files (default "+strconv.Itoa(isolate.DefaultOpenFiles)+")")
	flags.Var(&f.memory, "max-memory", "allow at most `SIZE` of memory, such as 2G (default: half of this machine's)")
	flags.Var(&f.tmp, "max-tmp", "let /tmp hold at most `SIZE` (default "+new(cli.ByteSize(isolate.DefaultTmp)).String()+")")
}

// apply puts the flags into config, or returns a usage error.
func (f *sandboxFlags) apply(config *launch.Config) error {
	if len(config.Argv) > 1 && config.Argv[1] == "--" && new(isolate.Mode).Set(config.Argv[0]) == nil {
		return cli.Usagef("write --isolate=%s, with the sign", config.Argv[0])
	}
	config.Mode = f.mode
	config.Options = sandbox.Options{
		Grants: f.grants(), FetchHosts: f.fetchHosts, Refresh: f.refresh,
		Limits: isolate.Limits{Processes: int64(f.processes), OpenFiles: int64(f.files), Memory: int64(f.memory), Tmp: int64(f.tmp)},
	}
	for _, text := range f.publish {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return cli.Usagef("--publish takes a port from 1 to 65535, not %q", text)
		}
		config.Publish = append(config.Publish, uint16(port))
	}
	if _, err := egress.ParseGrants(f.fetchHosts); err != nil {
		return cli.Usagef("--allow-fetch-host: %w", err)
	}
	return f.check()
}
