package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/scitt"
	"postern/internal/cli"
	"postern/internal/termtext"
	"postern/internal/textfile"
)

func newScitt() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "scitt",
		Short:   "Export records as SCITT signed statements, and check them",
		Example: "  postern scitt export --file SESSION.jsonl --out statements --issuer https://example.com\n  postern scitt verify --pubkey HEX statements/*.cose",
		GroupID: groupEvidence,
	}
	cmd.AddCommand(newScittExport(), newScittVerify())
	return cmd
}

func newScittExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export --file LOG --out DIR --issuer URL",
		Short:   "Write each record of a verified log as a COSE_Sign1 statement",
		Example: "  postern scitt export --file SESSION.jsonl --out statements --issuer https://example.com",
		Args:    cobra.MaximumNArgs(1),
	}
	exporter := scitt.Exporter{Algorithm: scitt.Ed25519}
	logs, trust := new(logFlags), addTrustFlags(cmd)
	cmd.Flags().Func("file", "the `LOG` to export", logs.add)
	cmd.Flags().StringVarP(&exporter.Dir, "out", "o", "", "write one *.cose file a record into `DIR`")
	cmd.Flags().StringVar(&exporter.Issuer, "issuer", "", "who issues the statements, a `URL`")
	cmd.Flags().Func("alg", "the COSE algorithm `ID`: -19 (Ed25519, the default), or -8 (EdDSA) for older readers", func(id string) error {
		switch strings.ToLower(id) {
		case "-19", "ed25519":
			exporter.Algorithm = scitt.Ed25519
		case "-8", "eddsa":
			exporter.Algorithm = scitt.EdDSA
		default:
			return errors.New("want -19 or -8")
		}
		return nil
	})
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(logs.given)+len(args) == 0 || exporter.Dir == "" || exporter.Issuer == "" {
			return cli.Usagef("--file, --out and --issuer are all needed")
		}
		const longestIssuer = 8192
		if issuer, err := url.Parse(exporter.Issuer); err != nil || !issuer.IsAbs() || len(exporter.Issuer) > longestIssuer || !utf8.ValidString(exporter.Issuer) {
			return cli.Usagef("--issuer must be a URL, such as https://example.com")
		}
		path, _, err := logs.path(args)
		if err != nil {
			return err
		}
		ring, err := trust.key.ring()
		if err != nil {
			return err
		}
		exporter.Key = ring[0]
		if exporter.Trust.Keys, err = trust.keys(); err != nil {
			return err
		}
		done, err := exporter.Export(path)
		if err != nil {
			return err
		}
		if done.Skipped > 0 {
			cli.Notef("left out %s that the interrupted session never signed", termtext.Plural(done.Skipped, "line"))
		}
		if *asJSON {
			return cli.PrintJSON(cmd.OutOrStdout(), done)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s to %s, signed by %s\n", termtext.Plural(done.Statements, "statement"), termtext.Line(exporter.Dir), ring[0].PublicKey())
		return err
	}
	return cmd
}

type statementVerdict struct {
	File      string       `json:"file"`
	Status    audit.Status `json:"status"`
	Reason    string       `json:"reason,omitempty"`
	Algorithm int64        `json:"algorithm,omitzero"`
	Issuer    string       `json:"issuer,omitempty"`
	Subject   string       `json:"subject,omitempty"`
}

func newScittVerify() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "verify --pubkey HEX FILE…",
		Short:   "Check signed statements, offline",
		Long:    "Check signed statements, offline. A folder stands for its *.cose files. Each is\nchecked alone; whether a log is complete is for 'postern verify' to say.",
		Example: "  postern scitt verify --pubkey HEX statements/*.cose",
		Args:    cobra.MinimumNArgs(1),
	}
	trust, asJSON := addTrustFlags(cmd), cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := trust.keys()
		if err != nil {
			return cannotVerify(cmd, err, *asJSON)
		}
		var all []statementVerdict
		status, exit := audit.Verified, 0
		for _, arg := range args {
			for _, file := range statementFiles(arg) {
				verdict := verifyStatement(file, keys)
				if all = append(all, verdict); verdict.Status != audit.Verified {
					status, exit = audit.Failed, 1
				}
			}
		}
		if *asJSON {
			return cmp.Or(cli.PrintJSON(cmd.OutOrStdout(), struct {
				Status     audit.Status       `json:"status"`
				Statements []statementVerdict `json:"statements"`
			}{status, all}), cli.Exit(exit))
		}
		out := bufio.NewWriter(cmd.OutOrStdout())
		for _, v := range all {
			if v.Status != audit.Verified {
				fmt.Fprintf(out, "%s: %s\n", v.Status, termtext.Line(v.File+": "+v.Reason))
			}
		}
		if exit == 0 {
			fmt.Fprintf(out, "%s: %s\n", status, termtext.Plural(len(all), "statement"))
		}
		return cmp.Or(out.Flush(), cli.Exit(exit))
	}
	return cmd
}

// statementFiles returns the statements in a folder, or else path, so that a
// folder without any fails.
func statementFiles(path string) (files []string) {
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), scitt.Extension) {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if files == nil {
		return []string{path}
	}
	return files
}

func verifyStatement(file string, keys []audit.PublicKey) statementVerdict {
	data, err := textfile.ReadRaw(file, scitt.MaxStatement)
	if err != nil {
		return statementVerdict{File: file, Status: audit.Failed, Reason: err.Error()}
	}
	statement, algorithm, err := scitt.Verify(data, keys)
	if err != nil {
		return statementVerdict{File: file, Status: audit.Failed, Reason: err.Error()}
	}
	return statementVerdict{file, audit.Verified, "", int64(algorithm), statement.Issuer, statement.Subject}
}
