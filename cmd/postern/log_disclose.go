package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/internal/cli"
	"postern/internal/textfile"
)

// maxContent is the broker's limit on a frame; a proof may spell it six times as long.
const maxContent = 64 << 20

func newLogDisclose() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "disclose LOG (--text JSON | --content FILE)",
		Short: "Prove what one call's arguments or result were",
		Long: `A log holds only keyed hashes of arguments and results. Given one of them, this
prints a proof that it belongs to one record. The proof opens no other record,
and anyone with the log and your public key can check it.`,
		Example: `  postern log disclose SESSION.jsonl --text '{"message":"hi"}' > proof.json
  postern verify --file SESSION.jsonl --pubkey HEX --disclosure proof.json`,
		Args: cobra.MaximumNArgs(1),
	}
	logs, key := addLogFlags(cmd), addKeyFlag(cmd)
	line := cmd.Flags().Uint64("line", 0, "the record's line `NUMBER`, if several hold the same content")
	text := cmd.Flags().String("text", "", "the call's arguments or result, as `JSON`")
	file := cmd.Flags().String("content", "", "read the arguments or result from `FILE`")
	cli.JSONFlag(cmd) // A proof is always JSON.
	cmd.MarkFlagsOneRequired("text", "content")
	cmd.MarkFlagsMutuallyExclusive("text", "content")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, own, err := logs.path(args)
		if err != nil {
			return err
		} else if own {
			return cli.Usagef("name the log that holds the call; 'postern log show' lists their ids")
		}
		content := []byte(*text)
		if *file != "" {
			if content, err = textfile.Read(*file, maxContent); err != nil {
				return err
			}
		}
		ring, err := key.ring()
		if err != nil {
			return err
		}
		proof, err := audit.Disclose(path, ring, *line, content)
		if err != nil {
			return err
		}
		return cli.PrintJSON(cmd.OutOrStdout(), proof)
	}
	return cmd
}

// checkDisclosure proves the disclosure in a file against its log in report.
func checkDisclosure(file string, report *audit.Report, trust audit.Trust) (*audit.Disclosed, error) {
	text, err := textfile.Read(file, 6*maxContent)
	if err != nil {
		return nil, err
	}
	proof, err := audit.ParseDisclosure(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, log := range report.Logs {
		if log.Session != nil && log.Session.ID == proof.Log {
			return proof.Check(log.File, trust)
		}
	}
	return nil, errors.New("the disclosure is for another log, " + proof.Log)
}
