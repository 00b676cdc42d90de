// Package tripflags holds the flags that arm the tripwire, for every program that has one.
package tripflags

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/spangate"
)

// Flags arm the tripwire.
type Flags struct {
	cmd            *cobra.Command
	Index          string // the index file; empty if no tripwire was asked for
	root, receipt  string
	spans, signers []string
}

func Add(cmd *cobra.Command) *Flags {
	f, flags := &Flags{cmd: cmd}, cmd.Flags()
	flags.StringVar(&f.Index, "index", "", "block messages that carry code from the repository indexed in `FILE`")
	flags.StringVar(&f.root, "root", "", "the repository's `DIR` (default: the one that the index names)")
	flags.StringArrayVar(&f.spans, "served-span", nil, "let the lines `FILE:START-END` pass the tripwire")
	flags.StringVar(&f.receipt, "served", "", "let the spans of a `RECEIPT` pass the tripwire")
	flags.StringArrayVar(&f.signers, "served-pubkey", nil, "accept a receipt signed by the key `HEX`, besides your own")
	return f
}

// Arm returns nil if no tripwire was asked for.
func (f *Flags) Arm() (*spangate.Tripwire, error) {
	// An empty value is most often a variable that was not set.
	if f.Index == "" {
		for _, name := range []string{"index", "root", "served-span", "served", "served-pubkey"} {
			if f.cmd.Flags().Changed(name) {
				return nil, cli.Usagef("--%s needs an index: build one with 'postern index', and give it as --index FILE", name)
			}
		}
		return nil, nil
	}
	config := spangate.Config{Options: spangate.Options{Index: f.Index, Root: f.root, Warn: Note}}
	for _, text := range f.spans {
		span, err := spangate.ParseSpan(text)
		if err != nil {
			return nil, cli.Usagef("--served-span: %w", err)
		}
		config.Spans = append(config.Spans, span)
	}
	if f.receipt != "" {
		var err error
		if config.Signers, err = f.trusted(); err != nil {
			return nil, err
		}
		if config.Receipt, err = spangate.ReadReceipt(f.receipt); err != nil {
			return nil, err
		}
	}
	tripwire, err := spangate.Arm(config)
	if errors.Is(err, spangate.ErrOtherKey) {
		err = fmt.Errorf("%w; if you trust that key, name it with --served-pubkey", err)
	}
	return tripwire, err
}

// trusted returns the keys named on the command line, the session's, and the default one.
func (f *Flags) trusted() ([]spangate.Key, error) {
	var keys []audit.PublicKey
	for _, text := range f.signers {
		key, err := audit.ParsePublicKey(text)
		if err != nil {
			return nil, cli.Usagef("--served-pubkey: %w", err)
		}
		keys = append(keys, key)
	}
	dir, err := state.Locate()
	if err != nil {
		return nil, err
	}
	files := []string{dir.Key()}
	if flag := f.cmd.Flags().Lookup("key"); flag != nil && flag.Changed {
		files = append(files, flag.Value.String())
	}
	for _, file := range files {
		ring, err := audit.LoadKeyring(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		keys = append(keys, ring.PublicKeys()...)
	}
	return ReceiptKeys(keys), nil
}

// ReceiptKeys converts signing keys for checking receipts.
func ReceiptKeys(keys []audit.PublicKey) []spangate.Key {
	converted := make([]spangate.Key, len(keys))
	for i, key := range keys {
		converted[i] = spangate.Key(key)
	}
	return converted
}

// Note passes on what the index has to say.
func Note(message string) { cli.Notef("%s", message) }
