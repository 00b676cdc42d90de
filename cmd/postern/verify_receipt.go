package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/cmd/internal/tripflags"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/internal/textfile"
	"postern/spangate"
)

// addReceiptFlags adds to verify what only receipts need.
func addReceiptFlags(cmd *cobra.Command) {
	cmd.Flags().String("root", "", "for a receipt, also compare its spans with the files in `DIR`")
}

type receiptVerdict struct {
	Status  string            `json:"status"`
	File    string            `json:"file"`
	Kind    string            `json:"kind"`
	Root    string            `json:"root,omitempty"`
	Count   int               `json:"span_count,omitzero"`
	Span    *spangate.Leaf    `json:"span,omitzero"`
	Reason  string            `json:"reason,omitempty"`
	Changed []spangate.Change `json:"changed,omitempty"`
}

// verifyReceipt verifies path if it is a receipt or an inclusion proof.
func verifyReceipt(cmd *cobra.Command, path string, keys []audit.PublicKey, tip string, asJSON bool) (handled bool, err error) {
	if !looksLikeReceipt(path) {
		return false, nil
	}
	if tip != "" {
		return true, cli.Usagef("--tip is for logs, and %s is a receipt", path)
	}
	root, _ := cmd.Flags().GetString("root")
	verdict := receiptVerdict{Status: "VERIFIED", File: path, Kind: "receipt"}
	failure := verdict.check(tripflags.ReceiptKeys(keys), root)
	if failure != nil {
		verdict.Status, verdict.Reason = "FAILED", failure.Error()
	}
	if asJSON {
		err = cli.PrintJSON(cmd.OutOrStdout(), verdict)
	} else {
		verdict.print(cmd.OutOrStdout())
	}
	if err == nil && failure != nil {
		err = cli.Exit(1)
	}
	return true, err
}

// looksLikeReceipt goes by any of its member names: a tool may have sorted
// them, and damage may have hit one.
func looksLikeReceipt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	head, _ = textfile.Decode(head)
	return bytes.Contains(head, []byte(`"postern_receipt"`)) || bytes.Contains(head, []byte(`"span_count"`))
}

func (v *receiptVerdict) check(keys []spangate.Key, root string) error {
	receipt, err := spangate.ReadReceipt(v.File)
	if err == nil {
		err = receipt.Verify(keys...)
	}
	if err != nil {
		return err
	}
	v.Root, v.Count = receipt.Root.String(), receipt.Count
	if receipt.Proof != nil {
		v.Kind, v.Span = "proof", &receipt.Spans[0]
	}
	if root == "" {
		return nil
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return fmt.Errorf("the signature is good, but --root %s is not a folder", root)
	}
	if v.Changed = receipt.Changes(root); len(v.Changed) > 0 {
		return errors.New("the signature is good, but these spans no longer match the files")
	}
	return nil
}

func (v *receiptVerdict) print(w io.Writer) {
	detail := v.Reason
	switch {
	case detail != "":
	case v.Span != nil:
		detail = fmt.Sprintf("%s is one of %s under root %s", v.Span.Span, termtext.Plural(v.Count, "span"), v.Root)
	default:
		detail = fmt.Sprintf("%s under root %s", termtext.Plural(v.Count, "span"), v.Root)
	}
	fmt.Fprintf(w, "%s %s: %s\n", v.Status, termtext.Line(v.File), termtext.Line(detail))
	for _, change := range v.Changed {
		fmt.Fprintf(w, "  %s\n", termtext.Line(change.String()+": "+change.Reason))
	}
}
