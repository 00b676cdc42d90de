package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"postern/audit"
	"postern/internal/state"
)

func init() { suites = append(suites, suite{"evidence", benchEvidence}) }

// benchEvidence reads a log of a million records.
func benchEvidence(l *lab) error {
	const mostWait, mostMB = 0.2, 100
	log, err := l.writeLongLog(1_000_000)
	if err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Dir(log))
	err = l.compare(row{figure: "`verify`, a million records, per MB", atMost: 10, format: asDuration},
		perMB("SHA-256", log, func() error { return hashFile(log) }),
		perMB("Postern", log, func() error { return succeed(l.postern, "verify", "--file", log) }))
	if err != nil {
		return err
	}
	wait, err := medianSeconds(l.rounds, func() error { return l.firstScreen(log) })
	if err != nil {
		return err
	}
	printRow("`log show`, first screen of those", "", asDuration(wait), "", "< 200 ms"+missed(wait >= mostWait), "")
	for _, command := range [][]string{{"verify"}, {"log", "show"}, {"log", "report", "--out", "-"}} {
		cmd, start := exec.Command(l.postern, append(command, "--file", log)...), time.Now()
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
		peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
		printRow(fmt.Sprintf("`%s` of all, time and peak memory", strings.Join(command[:min(len(command), 2)], " ")), "",
			fmt.Sprintf("%.1f s, %.0f MB", time.Since(start).Seconds(), peak), "", "≤ 100 MB"+missed(peak > mostMB), "")
	}
	return nil
}

// writeLongLog commits seldom, which gives the short lines that cost most per byte.
func (l *lab) writeLongLog(records int) (string, error) {
	dir, dirErr := l.scratch()
	home, homeErr := state.Open()
	key, err := audit.LoadOrCreateKey(home.Key())
	if err = errors.Join(dirErr, homeErr, err); err != nil {
		return "", err
	}
	log, err := audit.Create(dir, key, audit.Header{Kind: "serve", Server: "bench"})
	if err != nil {
		return "", err
	}
	for i := range records / 2 {
		call := audit.Decision{Origin: "client", Method: "tools/call", Tool: fmt.Sprint("tool", i%50), Verdict: audit.Allow, Rule: "tools.allow", Content: []byte("{}")}
		seq, err := log.Decide(call)
		if err = errors.Join(err, log.Outcome(audit.Outcome{Of: seq, Status: audit.StatusOK, Duration: time.Millisecond, Content: []byte("{}")})); err != nil {
			return "", err
		}
	}
	_, err = log.Seal("done")
	return log.Path(), err
}

func (l *lab) firstScreen(log string) error {
	const rows = 60
	cmd := exec.Command(l.postern, "log", "show", "--file", log)
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	lines := bufio.NewScanner(out)
	for range rows {
		if !lines.Scan() {
			return errors.New("log show ended within its first screen")
		}
	}
	return nil
}
