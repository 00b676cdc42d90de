package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"postern/internal/atomicfile"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/spangate"
)

func newReceipt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "receipt --file FILE",
		Short: "Summarize a receipt, or prove that one span is in it",
		Long: "Prints a receipt's root, enforcement mode, span count and spans. To learn\n" +
			"whether a key that you trust signed it, use 'postern verify'.",
		Example: "  postern receipt --file served.json\n  postern receipt --file served.json --prove server.go:120 --out proof.json",
		GroupID: groupCode,
		Args:    cobra.NoArgs,
	}
	file := cmd.Flags().String("file", "", "the receipt's `FILE`")
	prove := cmd.Flags().String("prove", "", "give an inclusion proof for the span that holds `FILE:LINE` or FILE:START-END")
	out := cmd.Flags().StringP("out", "o", "", "write the proof to `FILE` (default: standard output)")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		lines, err := spangate.ParseSpan(*prove)
		switch {
		case *file == "":
			return cli.Usagef("name the receipt with --file FILE")
		case *prove != "" && err != nil:
			return cli.Usagef("--prove: %w", err)
		case *prove == "" && *out != "":
			return cli.Usagef("--out needs --prove")
		}
		receipt, err := spangate.ReadReceipt(*file)
		if err != nil {
			return err
		}
		if err := receipt.Verify(receipt.Key); err != nil {
			return fmt.Errorf("%s has been altered: %w", *file, err)
		}
		if *prove != "" {
			if receipt, err = receipt.Prove(lines); err != nil {
				return err
			}
		}
		switch {
		case *out != "":
			return saveReceipt(*out, receipt)
		case *asJSON || *prove != "":
			return cli.PrintJSON(cmd.OutOrStdout(), receipt)
		}
		printReceipt(cmd.OutOrStdout(), receipt)
		return nil
	}
	return cmd
}

func printReceipt(w io.Writer, receipt *spangate.Receipt) {
	fmt.Fprintf(w, "root: %s\nenforcement: %s\nspans: %d\n", receipt.Root, termtext.Line(receipt.Enforcement), receipt.Count)
	for _, leaf := range receipt.Spans {
		fmt.Fprintf(w, "  %s\n", termtext.Line(leaf.String()))
	}
	if receipt.Proof != nil {
		fmt.Fprintln(w, "This is an inclusion proof: it shows no other span.")
	}
}

// saveReceipt replaces only a file of the same kind, so that a slip of the hand
// cannot destroy a source file, a key, or the receipt that a proof comes from.
func saveReceipt(path string, receipt *spangate.Receipt) error {
	if info, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Size() > 0) {
		if old, err := spangate.ReadReceipt(path); err != nil || (old.Proof == nil) != (receipt.Proof == nil) {
			return fmt.Errorf("%s exists and holds something else; remove it or choose another name", path)
		}
	}
	var text bytes.Buffer
	if err := cli.PrintJSON(&text, receipt); err != nil {
		return err
	}
	return atomicfile.Replace(path, text.Bytes(), 0o644)
}
