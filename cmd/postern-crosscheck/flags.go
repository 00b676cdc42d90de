package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/broker/crosscheck"
	"postern/broker/crosscheck/channel"
	"postern/broker/crosscheck/report"
	"postern/cmd/internal/tripflags"
	"postern/internal/loopback"
	"postern/internal/state"
	"postern/policy/secrets"
)

const defaultKeyVariable = "POSTERN_COMPATIBLE_API_KEY"

// operatorFlags are common to verify, ask and mcp.
type operatorFlags struct {
	from, baseURL, keyVariable, key, receipts string
	to, commands                              []string
	timeout                                   time.Duration
	limit                                     int
	truncate, allowHTTP                       bool
	tripwire                                  *tripflags.Flags
}

func addOperatorFlags(cmd *cobra.Command) *operatorFlags {
	f, flags := &operatorFlags{tripwire: tripflags.Add(cmd)}, cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the author, `PROVIDER[:MODEL]` or human, whose provider may not check")
	flags.StringArrayVar(&f.to, "to", nil, "a checker, `CHANNEL[:MODEL]`; repeatable")
	flags.StringVar(&f.baseURL, "base-url", "", "the `URL` of the compatible endpoint, such as http://localhost:11434/v1")
	flags.StringVar(&f.keyVariable, "api-key-env", "", "the `VARIABLE` with that endpoint's key (default "+defaultKeyVariable+")")
	flags.BoolVar(&f.allowHTTP, "allow-http", false, "accept a --base-url without TLS that is not on this machine")
	flags.StringArrayVar(&f.commands, "command", nil, "the `PATH` of the program behind command:NAME; one for each, in order")
	flags.DurationVar(&f.timeout, "timeout", 120*time.Second, "give up after this `TIME`, retries included")
	flags.IntVar(&f.limit, "max-bytes", crosscheck.DefaultLimit, "send at most so many `BYTES` of evidence")
	flags.BoolVar(&f.truncate, "truncate", false, "cut evidence that is too long; a claim is then never confirmed")
	flags.StringVar(&f.key, "key", "", "signing key `FILE` (default: in the state folder)")
	flags.StringVar(&f.receipts, "receipts", "", "write the log to `DIR` (default: in the state folder)")
	return f
}

func (f *operatorFlags) targets() (targets []channel.Target, err error) {
	for _, text := range f.to {
		target, err := channel.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("--to: %w", err)
		}
		if slices.Contains(targets, target) {
			return nil, fmt.Errorf("--to names %s twice", target)
		}
		targets = append(targets, target)
	}
	if targets == nil {
		return nil, errors.New("name a checker with --to, such as anthropic:MODEL or codex")
	}
	return targets, errors.Join(f.giveCommands(targets), f.giveEndpoint(targets))
}

// giveCommands pairs each command:NAME with its --command.
func (f *operatorFlags) giveCommands(targets []channel.Target) (err error) {
	paths := f.commands
	for i, target := range targets {
		if target.Channel != channel.Command {
			continue
		}
		if len(paths) == 0 || paths[0] == "" {
			return fmt.Errorf("%s needs its program, as --command PATH", target)
		}
		// It will run in another folder. A bare name is looked up on PATH.
		if targets[i].Command, paths = paths[0], paths[1:]; strings.ContainsAny(targets[i].Command, `/\`) {
			if targets[i].Command, err = filepath.Abs(targets[i].Command); err != nil {
				return err
			}
		}
	}
	if len(paths) > 0 {
		return fmt.Errorf("--command %s has no --to command:NAME", paths[0])
	}
	return nil
}

// giveEndpoint gives --base-url to the compatible targets, or else to the only API.
func (f *operatorFlags) giveEndpoint(targets []channel.Target) error {
	var compatible, own []*channel.Target
	for i, target := range targets {
		if target.Channel == channel.Compatible {
			compatible = append(compatible, &targets[i])
		} else if target.IsAPI() {
			own = append(own, &targets[i])
		}
	}
	address, err := url.Parse(f.baseURL)
	key := os.Getenv(cmp.Or(f.keyVariable, defaultKeyVariable))
	switch {
	case f.baseURL == "" && compatible == nil:
		return nil
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("--base-url must give the endpoint's URL, such as http://localhost:11434/v1")
	case address.RawQuery != "": // the SDKs would drop it
		return errors.New("--base-url cannot have a query; give a key with --api-key-env")
	case address.Scheme == "http" && !f.allowHTTP && !loopback.Is(address.Hostname()):
		return errors.New("--base-url would send the evidence unencrypted; use https, or pass --allow-http")
	case compatible == nil && len(own) != 1:
		return errors.New("--base-url goes with --to compatible:MODEL")
	case compatible == nil:
		own[0].BaseURL = f.baseURL
	case f.keyVariable != "" && key == "":
		return report.Failf(report.Unavailable, "the variable that --api-key-env names is not set")
	}
	for _, target := range compatible {
		target.BaseURL, target.APIKey = f.baseURL, key
	}
	return nil
}

// open starts the log. The caller must seal it. more are secrets that no
// variable's name gives away.
func (f *operatorFlags) open(more ...string) (*crosscheck.Checker, error) {
	if f.timeout <= 0 {
		return nil, errors.New("--timeout must be more than zero")
	}
	if f.limit <= 0 || f.limit > crosscheck.MaxLimit {
		return nil, fmt.Errorf("--max-bytes must be between 1 and %d", crosscheck.MaxLimit)
	}
	env := os.Environ()
	for _, secret := range append(more, os.Getenv(f.keyVariable)) {
		env = append(env, "SECRET="+secret)
	}
	tripwire, err := f.tripwire.Arm()
	if err != nil {
		return nil, err
	}
	c := &crosscheck.Checker{Secrets: secrets.New(env), Tripwire: tripwire, Timeout: f.timeout, Limit: f.limit, Truncate: f.truncate}
	header := audit.Header{Kind: "crosscheck"}
	if tripwire != nil {
		header.Served = tripwire.Root()
	}
	var key *audit.Key
	if c.State, err = state.Open(); err == nil {
		key, err = audit.LoadOrCreateKey(cmp.Or(f.key, c.State.Key()))
	}
	if err == nil {
		c.Log, err = audit.Create(cmp.Or(f.receipts, c.State.Receipts()), key, header)
	}
	if err != nil {
		return nil, report.Failf(report.Unavailable, "nothing was sent, because the check cannot be recorded: %v", err)
	}
	return c, nil
}
