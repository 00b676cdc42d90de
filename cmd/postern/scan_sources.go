package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/broker/launch"
	"postern/broker/register"
	"postern/broker/wire"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/textfile"
	"postern/internal/userpath"
	"postern/policy"
	"postern/policy/scan"
)

// scanSources are the flags that say what to scan.
type scanSources struct {
	configs, lists    []string
	discover, connect bool
}

func (s scanSources) scan(ctx context.Context) (scan.Report, error) {
	catalogs, err := s.readLists()
	if err != nil {
		return scan.Report{}, err
	}
	home, _ := os.UserHomeDir()
	entries, findings, err := s.readConfigs(home)
	if err != nil {
		return scan.Report{}, err
	}
	servers, tools := len(catalogs)+len(entries), 0
	for _, e := range entries {
		server, err := scanServer(e)
		if findings = append(findings, scan.Config(server, home)...); err != nil {
			findings = append(findings, scan.NotScanned(e.Path, e.Name, err))
		}
	}
	findings = append(findings, scan.Catalogs(catalogs...)...)
	// Names clash only within a client, so each config is a scan of its own.
	byConfig := map[string][]scan.Catalog{}
	if s.connect {
		surveyed, silent := surveyForScan(ctx, entries)
		findings, catalogs = append(findings, silent...), append(catalogs, surveyed...)
		for _, c := range surveyed {
			byConfig[c.File] = append(byConfig[c.File], c)
		}
	}
	for _, c := range catalogs {
		tools += len(c.Tools)
		findings = append(findings, scan.Catalogs(byConfig[c.File]...)...)
		delete(byConfig, c.File)
	}
	return scan.NewReport(servers, tools, findings), nil
}

// readScanInput reads a file, or stdin for "-".
func readScanInput(file string) ([]byte, error) {
	const limit = 64 << 20
	if file != "-" {
		return textfile.Read(file, limit)
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, limit+1))
	if err != nil || len(data) > limit {
		return nil, errors.Join(err, fmt.Errorf("stdin must end within %d MiB", limit>>20))
	}
	return textfile.Decode(data)
}

func (s scanSources) readLists() (catalogs []scan.Catalog, err error) {
	for _, file := range s.lists {
		text, err := readScanInput(file)
		if err != nil {
			return nil, cli.Usagef("--tools: %w", err)
		}
		catalog, err := scan.ParseCatalog(text)
		if err != nil {
			return nil, cli.Usagef("%s: %w", file, err)
		}
		catalog.File = file
		catalogs = append(catalogs, catalog)
	}
	return catalogs, nil
}

// readConfigs fails on a config that was named, and reports one that was discovered.
func (s scanSources) readConfigs(home string) (entries []register.Entry, unread []scan.Finding, err error) {
	files := slices.Clone(s.configs)
	if s.discover {
		dir, _ := os.Getwd()
		if files = append(files, register.Discover(home, dir)...); len(files) == 0 {
			cli.Notef("found no client's config; name one with --config")
		}
	}
	for i, file := range files {
		loaded, err := register.Load(file)
		switch {
		case err != nil && i < len(s.configs):
			return nil, nil, cli.Usagef("%w", err)
		case err != nil:
			unread = append(unread, scan.NotScanned(file, "", err))
		case len(loaded) == 0 && i < len(s.configs):
			text, _ := readScanInput(file)
			if _, err := scan.ParseCatalog(text); err == nil || len(bytes.TrimSpace(text)) == 0 {
				return nil, nil, cli.Usagef("%s is empty or a list of tools, not a client's config; a list of tools goes to --tools", file)
			}
			cli.Notef("%s names no servers", file)
		case len(loaded) > 0 && !slices.ContainsFunc(entries, func(e register.Entry) bool { return e.Path == loaded[0].Path }):
			entries = append(entries, loaded...)
		}
	}
	return entries, unread, nil
}

// scanServer describes an entry, with the grants that the user's policy adds.
func scanServer(e register.Entry) (scan.Server, error) {
	server := scan.Server{
		Name: e.Name, File: e.Path, Line: e.Line, Argv: e.Argv, Env: e.Env, URL: e.URL, Headers: e.Headers, AutoApproved: e.AutoApproved,
		Disabled: e.Disabled, Brokered: e.Brokered, Unsandboxed: e.ServeArgs.Last("isolate") == "off",
		AllowTools: e.ServeArgs.All("allow-tool"), Hosts: e.ServeArgs.All("allow-host"),
	}
	expanded, _ := e.Expand(os.LookupEnv)
	if !e.Brokered || server.Unsandboxed {
		server.Folders = expanded.Paths()
	}
	for _, grant := range slices.Concat(expanded.ServeArgs.All("allow-read"), expanded.ServeArgs.All("allow-write")) {
		if folder, err := userpath.Expand(grant, expanded.Dir); err == nil {
			server.Folders = append(server.Folders, folder)
		}
	}
	if e.Problem != "" && e.Argv == nil && e.URL == "" && !e.Disabled {
		return server, errors.New(e.Problem)
	}
	if !e.Brokered {
		return server, nil
	}
	dir, err := state.Locate()
	if err != nil {
		return server, err
	}
	live, err := policy.Open(policy.Sources{State: dir, File: expanded.ServeArgs.Last("policy"), ProjectDir: expanded.Dir, Warn: func(string) {}})
	if err != nil {
		return server, err
	}
	current, err := live.Current()
	saved := current.Server(e.ServerName())
	server.Hosts, server.Folders = append(server.Hosts, saved.Hosts...), slices.Concat(server.Folders, saved.Read, saved.Write)
	if current.Lists(e.ServerName(), "any tool that the server may add", nil) {
		server.AllowTools = append(server.AllowTools, "*")
	}
	return server, err
}

// surveyForScan lists the tools of the entries that are switched on.
func surveyForScan(ctx context.Context, entries []register.Entry) (catalogs []scan.Catalog, silent []scan.Finding) {
	const atOnce, patience = 4, 2 * time.Minute
	ctx, stop := cli.UntilSignal(ctx)
	defer stop()
	entries = slices.DeleteFunc(slices.Clone(entries), func(e register.Entry) bool { return e.Disabled || e.Argv == nil && e.URL == "" })
	results, errs := make([]scan.Catalog, len(entries)), make([]error, len(entries))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, e := range entries {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			results[i], errs[i] = surveyEntryForScan(ctx, e)
			return nil
		})
	}
	_ = group.Wait()
	for i, e := range entries {
		if errs[i] != nil {
			silent = append(silent, scan.NotScanned(e.Path, e.Name, errs[i]))
		} else {
			catalogs = append(catalogs, results[i])
		}
	}
	return catalogs, silent
}

func surveyEntryForScan(ctx context.Context, e register.Entry) (scan.Catalog, error) {
	catalog := scan.Catalog{Server: e.Name, File: e.Path, Line: e.Line}
	// The config is what is in doubt, so it does not get to choose its own sandbox.
	e.ServeArgs = e.ServeArgs.Without(slices.Concat(register.GrantFlags, []string{"isolate", "policy", "key", "receipts", "lock", "name"})...)
	e, err := e.Expand(os.LookupEnv)
	if err != nil {
		return catalog, err
	}
	names, err := e.EnvNames()
	if err != nil {
		return catalog, err
	}
	if e.URL == "" {
		e.ServeArgs = e.ServeArgs.With("pass-env", names...).With("allow-read", e.Paths()...)
	}
	config, err := entryConfig(e)
	if err != nil {
		return catalog, err
	}
	config.Quiet = true
	_, listed, err := launch.Survey(ctx, config)
	catalog.Instructions = wire.String(listed.Instructions)
	for _, tool := range listed.Tools {
		catalog.Tools = append(catalog.Tools, scan.Definition{JSON: tool})
	}
	return catalog, err
}
