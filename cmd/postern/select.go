package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/cmd/internal/tripflags"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/spangate"
)

type selectFlags struct {
	index, root, receipt string
	anchors              []string
	budget               int
	text                 bool
	key                  *keyFlag
	asJSON               *bool
}

func newSelect() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "select --index FILE --anchor SYMBOL",
		Short: "Choose the code that a task needs, and sign a receipt for it",
		Long: "Starts from the anchors and follows references, nearest first, within a budget of\n" +
			"lines. An anchor is SYMBOL, FILE:SYMBOL, FILE:LINE or FILE:START-END.",
		Example: "  postern select --index repo.index --anchor Server.Serve --budget 300 --receipt served.json\n" +
			"  postern serve --index repo.index --served served.json --allow-tool '*' -- my-server",
		GroupID: groupCode,
		Args:    cobra.NoArgs,
	}
	f, flags := selectFlags{key: addKeyFlag(cmd), asJSON: cli.JSONFlag(cmd)}, cmd.Flags()
	flags.StringVar(&f.index, "index", "", "the index `FILE`")
	flags.StringVar(&f.root, "root", "", "the repository's `DIR` (default: the one that the index names)")
	flags.StringArrayVar(&f.anchors, "anchor", nil, "start from `SYMBOL` or FILE:LINE; repeatable")
	flags.IntVar(&f.budget, "budget", 400, "select at most so many `LINES`")
	flags.StringVar(&f.receipt, "receipt", "", "write a signed receipt to `FILE`")
	flags.BoolVar(&f.text, "text", false, "print each span's lines too")
	cmd.MarkFlagsMutuallyExclusive("text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd.OutOrStdout()) }
	return cmd
}

func (f *selectFlags) run(w io.Writer) error {
	switch {
	case f.index == "" || len(f.anchors) == 0:
		return cli.Usagef("select needs --index FILE and at least one --anchor")
	case f.budget < 1:
		return cli.Usagef("--budget must be at least 1")
	}
	index, report, err := spangate.Open(spangate.Options{Index: f.index, Root: f.root, Symbols: runSymbols, Warn: tripflags.Note})
	if err != nil {
		return err
	}
	defer index.Close()
	noteUnparsed(report)
	selection, err := index.Select(f.anchors, f.budget)
	if errors.Is(err, spangate.ErrUnknownAnchor) && !strings.Contains(err.Error(), "\n") {
		err = fmt.Errorf("%w; FILE:LINE and FILE:START-END work in any text file", err)
	}
	if err != nil {
		return err
	}
	if len(selection.Cut) > 0 {
		cli.Notef("the budget has no room for all of %s (%s in all); raise --budget, or narrow the anchor to FILE:SYMBOL",
			selection.Cut[0], termtext.Plural(len(selection.Cut), "anchor"))
	}
	root := ""
	if f.receipt != "" {
		if root, err = f.sign(index.Root(), selection); err != nil {
			return err
		}
	}
	if *f.asJSON {
		return cli.PrintJSON(w, struct {
			spangate.Selection
			Root string `json:"root,omitempty"`
		}{selection, root})
	}
	return f.print(w, index.Root(), selection, root)
}

// sign writes the receipt, and returns its root.
func (f *selectFlags) sign(dir string, selection spangate.Selection) (string, error) {
	path, err := f.key.path()
	if err != nil {
		return "", err
	}
	key, err := audit.LoadOrCreateKey(path)
	if err != nil {
		return "", err
	}
	var spans []spangate.Span
	for _, selected := range selection.Spans {
		spans = append(spans, selected.Span)
	}
	receipt, err := spangate.Sign(dir, spans, key)
	if err != nil {
		return "", err
	}
	return receipt.Root.String(), saveReceipt(f.receipt, receipt)
}

func (f *selectFlags) print(w io.Writer, dir string, selection spangate.Selection, root string) error {
	for _, selected := range selection.Spans {
		fmt.Fprintln(w, termtext.Line(strings.TrimSpace(selected.String()+"  "+strings.Join(selected.Symbols, ", "))))
		if f.text {
			text, err := spangate.Text(dir, selected.Span)
			if err != nil {
				return err
			}
			fmt.Fprintln(w, termtext.Block(string(text)))
		}
	}
	summary := fmt.Sprintf("%s, %d of %s", termtext.Plural(len(selection.Spans), "span"), selection.Lines, termtext.Plural(selection.Budget, "line"))
	if selection.Omitted > 0 {
		summary += fmt.Sprintf("; %s did not fit", termtext.Plural(selection.Omitted, "referenced declaration"))
	}
	if root != "" {
		summary += "; signed root " + root
	}
	cli.Notef("%s", summary)
	return nil
}
