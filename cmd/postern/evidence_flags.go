package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/witness"
	"postern/internal/cli"
	"postern/internal/state"
)

// logFlags say which logs a command reads: --file, --receipts or an argument.
type logFlags struct{ given []string }

func addLogFlags(cmd *cobra.Command) *logFlags {
	f := new(logFlags)
	cmd.Flags().Func("file", "read this `FILE` alone", f.add)
	cmd.Flags().Func("receipts", "read the logs in `DIR` (default: your own)", f.add)
	return f
}

func (f *logFlags) add(path string) error {
	f.given = append(f.given, path)
	return nil
}

// path returns the log or folder to read, and whether it is the user's own
// folder by default. The id of one of the user's logs stands for its file.
func (f *logFlags) path(args []string) (path string, own bool, err error) {
	switch given := slices.Concat(f.given, args); {
	case len(given) > 1:
		return "", false, cli.Usagef("name one log or one folder, not both %s and %s", given[0], given[1])
	case len(given) == 1:
		// An unset shell variable must not come to mean other logs.
		if path = given[0]; path == "" {
			return "", false, cli.Usagef("the name of the log or folder is empty")
		}
	}
	if _, err := os.Stat(path); path != "" && (err == nil || !audit.ValidID(path)) {
		return path, false, err
	}
	dir, err := state.Locate()
	if path == "" {
		return dir.Receipts(), true, err
	}
	return filepath.Join(dir.Receipts(), strings.TrimSuffix(path, audit.Extension)+audit.Extension), false, err
}

// files returns the logs to read, oldest first.
func (f *logFlags) files(args []string) ([]string, error) {
	path, own, err := f.path(args)
	if err != nil {
		return nil, err
	}
	files, err := audit.List(path)
	if own && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// trustFlags say whose signatures count: --pubkey, or else the user's own keys.
type trustFlags struct {
	key     *keyFlag
	pubkeys []string
}

func addTrustFlags(cmd *cobra.Command) *trustFlags {
	f := &trustFlags{key: addKeyFlag(cmd)}
	cmd.Flags().StringArrayVar(&f.pubkeys, "pubkey", nil, "trust the public key `HEX`; repeatable (default: your own keys)")
	return f
}

// errNoKey is the error of a user who gave no key and has none.
var errNoKey = errors.New("no key to verify with: give the signer's public key as --pubkey. You have no key of your own yet; your first session creates it")

func (f *trustFlags) keys() ([]audit.PublicKey, error) {
	if len(f.pubkeys) > 0 {
		return parsePublicKeys("--pubkey", f.pubkeys)
	}
	ring, err := f.key.ring()
	if errors.Is(err, fs.ErrNotExist) && f.key.given == "" {
		return nil, errNoKey
	}
	return ring.PublicKeys(), err
}

// keyFiles returns the files of the user's signing keys, which nothing could bring back.
func (f *trustFlags) keyFiles() []string {
	path, _ := f.key.path() // Without a state folder there is no key to lose.
	retired, _ := os.ReadDir(audit.RetiredKeys(path))
	files := []string{path}
	for _, entry := range retired {
		files = append(files, filepath.Join(audit.RetiredKeys(path), entry.Name()))
	}
	return files
}

func parsePublicKeys(flag string, texts []string) ([]audit.PublicKey, error) {
	var keys []audit.PublicKey
	for _, text := range texts {
		// Several at once is what "$(postern key --all)" gives.
		for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
			key, err := audit.ParsePublicKey(line)
			if err != nil {
				return nil, cli.Usagef("%s: %w", flag, err)
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// witnessFlags say which witnesses to ask.
type witnessFlags struct{ keys, sources []string }

func addWitnessFlags(cmd *cobra.Command) *witnessFlags {
	f := new(witnessFlags)
	cmd.Flags().StringArrayVar(&f.keys, "witness-key", nil, "require the word of the witness with the public key `HEX`; repeatable")
	cmd.Flags().StringArrayVar(&f.sources, "witness", nil, "ask the witness at this URL, or read its folder, `WHERE`; repeatable (default: the one in the state folder)")
	return f
}

// anchors returns nil if no witness was named.
func (f *witnessFlags) anchors(ctx context.Context, signers []audit.PublicKey) (audit.Anchors, error) {
	keys, err := parsePublicKeys("--witness-key", f.keys)
	switch {
	case err != nil:
		return nil, err
	case len(keys) == 0 && len(f.sources) > 0:
		return nil, cli.Usagef("--witness needs --witness-key; 'postern witness key' prints it on the witness's side")
	case len(keys) == 0:
		return nil, nil
	}
	sources := f.sources
	if len(sources) == 0 {
		dir, err := witnessDir("")
		if err != nil {
			return nil, err
		}
		sources = []string{dir}
	}
	var all []witness.Checkpoint
	for _, source := range sources {
		checkpoints, err := readCheckpoints(ctx, source, keys)
		if err != nil {
			return nil, fmt.Errorf("cannot check against the witness: %w", err)
		}
		all = append(all, checkpoints...)
	}
	return witness.Anchors(all, keys, signers)
}

func readCheckpoints(ctx context.Context, source string, keys []audit.PublicKey) ([]witness.Checkpoint, error) {
	if !strings.Contains(source, "://") {
		return witness.ReadFolder(source)
	}
	client, err := witness.NewClient(source, keys)
	if err != nil {
		return nil, cli.Usagef("--witness: %w", err)
	}
	return client.Checkpoints(ctx)
}

// scopeFlags are all that verification takes.
type scopeFlags struct {
	logs    *logFlags
	trust   *trustFlags
	witness *witnessFlags
}

func addScopeFlags(cmd *cobra.Command) scopeFlags {
	return scopeFlags{addLogFlags(cmd), addTrustFlags(cmd), addWitnessFlags(cmd)}
}

func (f scopeFlags) scope(ctx context.Context, args []string) (scope audit.Scope, err error) {
	if scope.Trust.Keys, err = f.trust.keys(); err != nil {
		return scope, err
	}
	if scope.Path, scope.AllowOpen, err = f.logs.path(args); err != nil {
		return scope, err
	}
	if _, err := os.Stat(scope.Path); scope.AllowOpen && errors.Is(err, fs.ErrNotExist) {
		return scope, fmt.Errorf("there are no logs: %s does not exist", scope.Path)
	}
	scope.Trust.Anchors, err = f.witness.anchors(ctx, scope.Trust.Keys)
	return scope, err
}
