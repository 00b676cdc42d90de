package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"postern/audit"
	"postern/internal/atomicfile"
	"postern/internal/cli"
	"postern/internal/state"
	"postern/isolate"
	"postern/policy"
)

func checkSandbox() []checkup {
	d, err := isolate.Diagnose(isolate.Assume{})
	if err != nil {
		return []checkup{{"sandbox", checkupFailed, err.Error()}}
	}
	checks := []checkup{{"sandbox", checkupOK, fmt.Sprintf("tier %s, Landlock version %d", d.Tier, d.Landlock)}}
	if d.Fallback != "" {
		checks[0] = checkup{"sandbox", checkupNote, "tier " + d.Tier + ": " + d.Fallback}
	}
	for _, missing := range d.Missing {
		checks = append(checks, checkup{"sandbox", checkupNote, missing})
	}
	for _, trial := range d.Trials {
		c := checkup{trial.Layer, checkupOK, trial.Claim}
		if !trial.Passed {
			c.Status, c.Detail = checkupFailed, fmt.Sprintf("expected that %s, but: %s; do not rely on the sandbox on this kernel", trial.Claim, trial.Outcome)
		}
		checks = append(checks, c)
	}
	if l := d.Limits; d.Tier != isolate.None {
		detail := fmt.Sprintf("%d processes, %d open files, %d MiB of memory", l.Processes, l.OpenFiles, l.Memory>>20)
		if d.Tier == isolate.Full {
			detail += fmt.Sprintf(", %d MiB in /tmp", l.Tmp>>20)
		}
		checks = append(checks, checkup{"limits", checkupOK, detail})
	}
	return checks
}

// checkState does what serve does before it starts a server, but creates no key.
func checkState() []checkup {
	verdict := func(check, detail string, err error) checkup {
		if err != nil {
			return checkup{check, checkupFailed, err.Error()}
		}
		return checkup{check, checkupOK, detail}
	}
	dir, err := state.Open()
	if err != nil {
		return []checkup{verdict("state", "", err)}
	}
	checks := []checkup{verdict("state", dir.Receipts()+" takes synced writes", tryWriting(dir.Receipts()))}

	detail := dir.Key()
	if _, err = os.Stat(dir.Key()); errors.Is(err, fs.ErrNotExist) {
		detail, err = "none yet; the first use creates it", nil
	} else {
		_, err = audit.LoadKey(dir.Key())
	}
	checks = append(checks, verdict("key", detail, err))

	project, _ := os.Getwd() // with none, there is no project policy
	_, err = policy.Open(policy.Sources{State: dir, ProjectDir: project, Warn: func(text string) {
		checks = append(checks, checkup{"policy", checkupNote, text})
	}})
	return append(checks, verdict("policy", "valid", err))
}

func tryWriting(dir string) error {
	trial := filepath.Join(dir, fmt.Sprint(".doctor-", os.Getpid()))
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		defer os.Remove(trial)
		err = atomicfile.Replace(trial, []byte("trial\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("no log could be written: %w; make room, or set POSTERN_HOME to a writable folder", err)
	}
	return nil
}

func checkOptionalParts() (checks []checkup) {
	for _, launcher := range [][2]string{{"npx", "Node.js"}, {"uvx", "uv"}} {
		if path, err := exec.LookPath(launcher[0]); err == nil {
			checks = append(checks, checkup{launcher[0], checkupOK, path})
		} else {
			checks = append(checks, checkup{launcher[0], checkupNote, "not on PATH; install " + launcher[1] + " for servers that start with it"})
		}
	}
	for _, helper := range []string{"symbols", "gateway", "crosscheck"} {
		if path, err := cli.FindHelper(helper); err == nil {
			checks = append(checks, checkup{helper, checkupOK, path})
		} else {
			checks = append(checks, checkup{helper, checkupNote, err.Error()})
		}
	}
	return checks
}
