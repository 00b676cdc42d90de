package audit

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/testkit"
)

const childDir = "POSTERN_TEST_CHILD_DIR"

// child runs the calling test again, in a process of its own that works in dir.
func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childDir+"="+dir)
	return cmd
}

func TestKillNeverReadsAsFailed(t *testing.T) {
	key := testKey(1)
	if dir := os.Getenv(childDir); dir != "" {
		fmt.Println("started")
		for {
			log := must(Create(dir, key, Header{}))
			for range 3 {
				call(t, log, "echo")
				fmt.Println("committed")
			}
			hookCall(t, dir, key, "agent")
			must(log.Seal("done"))
		}
	}
	dir, random, committed := t.TempDir(), rand.New(rand.NewPCG(1, 2)), uint64(0)
	for range 40 {
		cmd := child(t, dir)
		said := bufio.NewScanner(must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		said.Scan()
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond)
		check(t, cmd.Process.Kill())
		for said.Scan() {
			committed++
		}
		_ = cmd.Wait()
	}
	r := verifyFolder(dir, key)
	for _, log := range r.Logs {
		if log.Session != nil && log.Session.Shared != "" {
			committed += log.Counts.Allowed
		}
		if log.State == Interrupted {
			must(SealInterrupted(log.File, Keyring{key}))
		}
	}
	if r.Status != Incomplete || r.Counts.Allowed < committed {
		t.Fatalf("%s: %s; %d calls of %d", r.Status, r.Summary(), r.Counts.Allowed, committed)
	}
	if r := verifyFolder(dir, key); r.Status != Verified {
		t.Fatalf("after sealing: %s", r.Summary())
	}
}

func TestFullDiskRefusesCallsAndLosesNoRecord(t *testing.T) {
	dir := os.Getenv(childDir)
	if dir == "" {
		cmd := child(t, t.TempDir())
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		if _, ran := errors.AsType[*exec.ExitError](err); err != nil && (!ran || strings.Contains(string(out), "cannot mount")) {
			testkit.Missing(t, "no user namespace to mount a small disk in")
		} else if err != nil {
			t.Fatalf("%s", out)
		}
		return
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"); err != nil {
		t.Fatal("cannot mount: ", err)
	}
	key, filler := testKey(1), filepath.Join(dir, "filler")
	log := must(Create(dir, key, Header{}))
	allowed := uint64(0)
	// exhaust fills the disk, and then has calls allowed until one is refused.
	exhaust := func() {
		if os.WriteFile(filler, make([]byte, 256<<10), 0o600) == nil {
			t.Fatal("the disk did not fill")
		}
		var open []Seq
		for {
			seq, err := log.Decide(Decision{Tool: "echo", Verdict: Allow})
			if errors.Is(err, syscall.ENOSPC) {
				break
			}
			check(t, errors.Join(err, log.Commit()))
			open, allowed = append(open, seq), allowed+1
		}
		for _, seq := range open {
			check(t, log.Outcome(Outcome{Of: seq, Status: StatusOK, Content: []byte("{}")}))
		}
	}
	exhaust()
	if _, err := Create(dir, key, Header{}); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("a new session: %v", err)
	}
	check(t, os.Remove(filler))
	for range 20 {
		call(t, log, "again")
	}
	exhaust()
	must(log.Seal("done"))
	r := verifyFolder(dir, key)
	if r.Status != Verified || len(r.Logs) != 1 || r.Counts.Outcomes != allowed+20 || r.Counts.Unrecorded != 2 || allowed < 2 {
		t.Fatalf("%s: %+v after %d calls", r.Summary(), r.Counts, allowed)
	}
}
