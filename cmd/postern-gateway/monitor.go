package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"postern/broker/gateway"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/internal/termtext"
	"postern/policy/gate"
)

type monitorReport struct {
	Alive     bool      `json:"alive"`
	Heartbeat time.Time `json:"heartbeat,omitzero"`
	Silence   string    `json:"silence,omitempty"`
	Halted    bool      `json:"halted"`
}

func newMonitor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "monitor",
		Short: "Check the gateway's heartbeat, and halt it on silence",
		Long: `Monitor treats a missing, stale or far-future heartbeat as silence, and then exits 1.
On the gateway's machine that also halts all calls until 'postern resume'.
With --url it asks a gateway elsewhere, and only reports.`,
		Example: "  postern gateway monitor --watch\n  postern gateway monitor --url https://mcp.example.com",
		Args:    cobra.NoArgs,
	}
	url := cmd.Flags().String("url", "", "ask the gateway at `URL`")
	maxAge := cmd.Flags().Duration("max-age", gateway.DefaultMaxAge, "a heartbeat further than `TIME` from now is silence")
	watch := cmd.Flags().BoolP("watch", "w", false, "keep checking until there is silence")
	asJSON := cli.JSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := state.Locate()
		read := func() (gateway.Pulse, error) { return gateway.ReadPulse(dir) }
		if *url != "" {
			read = func() (gateway.Pulse, error) { return gateway.FetchPulse(cmd.Context(), *url) }
		} else if err != nil {
			return err
		}
		var pulse gateway.Pulse
		var silence, haltErr error
		for {
			if pulse, silence = read(); silence == nil {
				silence = pulse.Check(*maxAge)
			}
			if silence != nil || !*watch {
				break
			}
			time.Sleep(gateway.HeartbeatEvery / 5)
		}

		report := monitorReport{Alive: silence == nil, Heartbeat: pulse.Time}
		text := "alive: the last heartbeat was at " + pulse.Time.Local().Format(time.DateTime)
		if silence != nil {
			report.Silence, text = silence.Error(), "SILENT: "+termtext.Line(silence.Error())
		}
		if silence != nil && *url == "" {
			if _, haltErr = state.Open(); haltErr == nil {
				haltErr = gate.Halt(dir, "the gateway went silent: "+silence.Error())
			}
			if report.Halted = haltErr == nil; report.Halted {
				text += "\nAll calls are halted until 'postern resume'."
			}
		}
		if *asJSON {
			err = cli.PrintJSON(cmd.OutOrStdout(), report)
		} else {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		}
		if err = errors.Join(err, haltErr); err == nil && silence != nil {
			return cli.Exit(1)
		}
		return err
	}
	return cmd
}
