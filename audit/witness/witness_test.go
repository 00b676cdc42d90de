package witness

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"postern/audit"
	"postern/audit/internal/logtest"
)

// rig is a home whose logs go over HTTP to a witness that can be taken down.
type rig struct {
	*logtest.Home
	t        *testing.T
	witness  *Witness
	client   *Client
	follower Follower
	down     atomic.Bool
}

func newRig(t *testing.T) *rig {
	r := &rig{Home: logtest.NewHome(t), t: t}
	r.witness = logtest.Must(Open(t.TempDir(), r.Keys()))
	handler := r.witness.Handler(func(*Refusal) {})
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if r.down.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(out, in)
	}))
	t.Cleanup(func() { server.Close(); r.witness.Close() })
	r.client = logtest.Must(NewClient(server.URL, r.witnessKeys()))
	r.follower = Follower{Dir: r.Dir, Signers: r.Keys(), Witness: r.client}
	return r
}

func (r *rig) witnessKeys() []audit.PublicKey { return []audit.PublicKey{r.witness.PublicKey()} }

func (r *rig) sync() Round { return logtest.Must(r.follower.Sync(r.t.Context())) }

func (r *rig) verify() *audit.Report {
	trust := r.Trust()
	trust.Anchors = logtest.Must(Anchors(logtest.Must(r.client.Checkpoints(r.t.Context())), r.witnessKeys(), trust.Keys))
	return logtest.Must(audit.Verify(audit.Scope{Path: r.Dir, Trust: trust}))
}

func TestWitnessFollowsAndCatchesUp(t *testing.T) {
	r := newRig(t)
	s := r.Start("a")
	s.Call("one")
	if round := r.sync(); len(round.Cosigned) != 1 || round.Cosigned[0].Lines != 3 || len(r.sync().Cosigned) != 0 {
		t.Fatalf("%+v", round)
	}

	r.down.Store(true)
	s.Call("two")
	s.End()
	r.Start("b").End()
	if _, err := r.follower.Sync(t.Context()); err == nil {
		t.Fatal("reached a witness that is down")
	}
	r.down.Store(false)
	if report := r.verify(); report.Status != audit.Incomplete || report.Checks[audit.CheckWitness].Result != audit.Partial {
		t.Fatalf("before catching up: %s", report.Summary())
	}
	if round := r.sync(); len(round.Cosigned) != 2 || !round.Cosigned[0].Sealed {
		t.Fatalf("%+v", round)
	}
	if report := r.verify(); report.Status != audit.Verified || report.Checks[audit.CheckWitness].Detail != "co-signed 8 of 8 lines" {
		t.Fatalf("%+v", report.Checks)
	}
	if history := logtest.Must(os.ReadFile(filepath.Join(r.witness.dir, "history"))); bytes.Count(history, []byte("\n")) != 3 {
		t.Fatalf("%s", history)
	}
}

func TestWitnessCatchesTheKeyHolder(t *testing.T) {
	for name, c := range map[string]struct {
		refusal string
		cheat   func(r *rig, log string)
	}{
		"truncates and seals again": {"shrank", func(r *rig, log string) {
			logtest.Cut(t, log, 3)
			logtest.Must(audit.SealInterrupted(log, audit.Keyring{r.Key}))
		}},
		"deletes and forgets": {"removed", func(r *rig, log string) {
			logtest.Check(t, os.Remove(log))
			logtest.Must(audit.Forget(r.Dir, audit.Keyring{r.Key}))
		}},
		"rewrites at greater length": {"forked", func(r *rig, log string) {
			logtest.Cut(t, log, 2)
			again := logtest.Must(audit.Append(r.Dir, r.Key, "agent", audit.Header{}))
			for range 20 {
				logtest.Must(again.Decide(audit.Decision{Tool: "harmless", Verdict: audit.Deny}))
			}
			logtest.Must(again.Seal("done"))
		}},
	} {
		r := newRig(t)
		var log *audit.Log
		for range 8 {
			log = logtest.Must(audit.Append(r.Dir, r.Key, "agent", audit.Header{}))
			logtest.Must(log.Decide(audit.Decision{Tool: "harmful", Verdict: audit.Allow, NoReply: true}))
			logtest.Check(t, log.Close())
		}
		r.sync()
		c.cheat(r, log.Path())

		if alone := logtest.Must(audit.Verify(audit.Scope{Path: r.Dir, Trust: r.Trust()})); alone.Status != audit.Verified {
			t.Errorf("%s: shows even without a witness: %s", name, alone.Summary())
		}
		if round := r.sync(); len(round.Refused) != 1 || !strings.Contains(round.Refused[0].Reason, c.refusal) || len(r.sync().Refused) != 0 {
			t.Errorf("%s: %+v", name, round.Refused)
		}
		if report := r.verify(); report.Status != audit.Failed || report.Checks[audit.CheckWitness].Result != audit.Broken {
			t.Errorf("%s: %+v", name, report.Checks)
		}
	}
}

func TestWitnessSignsOnlyWhatVerifies(t *testing.T) {
	r := newRig(t)
	s := r.Start("a")
	s.Call("echo")
	logtest.Edit(t, s.End(), "echo", "ohce")
	logtest.Must(logtest.Must(audit.Create(r.Dir, audit.NewKey([32]byte{2}), audit.Header{})).Seal("done"))
	if round := r.sync(); len(round.Refused) != 2 || len(round.Cosigned) != 0 {
		t.Fatalf("%+v", round)
	}
	good := logtest.Must(os.ReadFile(r.Start("b").End()))
	if _, err := r.client.Extend(t.Context(), "2027-other", 0, bytes.NewReader(good)); err == nil {
		t.Fatal("co-signed a log under another id")
	}
	if _, err := r.client.Extend(t.Context(), "2027-zeros", 0, bytes.NewReader(make([]byte, maxPiece))); err == nil {
		t.Fatal("took zeros for a log")
	}
}

func TestARefusedLogIsCosignedOnceTheWitnessHasItsKey(t *testing.T) {
	home, dir := logtest.NewHome(t), t.TempDir()
	home.Start("a").End()
	synctest.Test(t, func(t *testing.T) {
		follower := Follower{Dir: home.Dir}
		for i, step := range []struct {
			signers           []audit.PublicKey
			refused, cosigned int
		}{{nil, 1, 0}, {nil, 0, 0}, {home.Keys(), 0, 1}} {
			w := logtest.Must(Open(dir, step.signers))
			follower.Witness = w
			if round := logtest.Must(follower.Sync(t.Context())); len(round.Refused) != step.refused || len(round.Cosigned) != step.cosigned {
				t.Errorf("round %d: %+v", i, round)
			}
			logtest.Check(t, w.Close())
			time.Sleep(askAgain)
		}
	})
}

func TestWitnessRemembersAcrossRestarts(t *testing.T) {
	home, dir := logtest.NewHome(t), t.TempDir()
	s := home.Start("a")
	for range 20_000 { // more than one piece
		logtest.Must(s.Decide(audit.Decision{Tool: strings.Repeat("t", 256), Rule: strings.Repeat("r", 256), Method: strings.Repeat("m", 256), Verdict: audit.Deny}))
	}
	log := s.End()
	watch := func() Round {
		w := logtest.Must(Open(dir, home.Keys()))
		defer w.Close()
		if _, err := Open(dir, home.Keys()); err == nil {
			t.Error("two witnesses share a folder")
		}
		return logtest.Must((&Follower{Dir: home.Dir, Signers: home.Keys(), Witness: w}).Sync(t.Context()))
	}
	if round := watch(); len(round.Cosigned) != 1 || round.Cosigned[0].Lines != 20_002 || round.Cosigned[0].Size <= maxPiece {
		t.Fatalf("%+v", round)
	}
	logtest.Cut(t, log, 1)
	if round := watch(); len(round.Refused) != 1 {
		t.Fatalf("%+v", round)
	}
}

func TestAReplayedListingIsRefused(t *testing.T) {
	r := newRig(t)
	old := httptest.NewRecorder()
	r.witness.serveListing(old, httptest.NewRequest(http.MethodGet, listPath+"?nonce="+audit.Hash{}.String(), nil))
	replay := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(out, old.Body) }))
	defer replay.Close()
	if _, err := logtest.Must(NewClient(replay.URL, r.witnessKeys())).Checkpoints(t.Context()); err == nil || !strings.Contains(err.Error(), "replayed") {
		t.Fatal(err)
	}
	if _, err := logtest.Must(NewClient(r.client.base, r.Keys())).Checkpoints(t.Context()); err == nil {
		t.Fatal("took another witness's word")
	}
	if _, err := NewClient("http://witness.invalid", nil); err == nil {
		t.Fatal("would send logs in the clear")
	}
}

func TestFrozenCheckpointAndChangesToIt(t *testing.T) {
	key := audit.NewKey([32]byte{3})
	keys := []audit.PublicKey{key.PublicKey()}
	good := Checkpoint{Anchor: audit.Anchor{ID: "2027-a", Position: audit.Position{Lines: 7, Size: 2000, Tip: audit.Hash{1}}}, LastLine: 300, Signer: audit.PublicKey{2}}
	logtest.Check(t, good.sign(key, time.Unix(1_800_000_000, 0)))
	if got := base64.StdEncoding.EncodeToString(good.Signature); got != "R6ksfcamjMxw0PZtMGkGkOTh+8ogCX3Si28RNgf6auT6qFPo2NBXHiX8505+90QV9UyIqaRHlb00pZHHCHb7DA==" || good.check(keys) != nil {
		t.Fatal(got)
	}
	for i, change := range []func(*Checkpoint){
		func(c *Checkpoint) { c.Version++ }, func(c *Checkpoint) { c.ID += "b" }, func(c *Checkpoint) { c.Lines-- },
		func(c *Checkpoint) { c.Size-- }, func(c *Checkpoint) { c.Tip[0]++ }, func(c *Checkpoint) { c.Sealed = true },
		func(c *Checkpoint) { c.LastLine-- }, func(c *Checkpoint) { c.Signer[0]++ }, func(c *Checkpoint) { c.Witness[0]++ },
		func(c *Checkpoint) { c.Time = c.Time.Add(time.Second) },
	} {
		bad := good
		change(&bad)
		if _, err := Anchors([]Checkpoint{bad}, keys, nil); err == nil {
			t.Errorf("change %d passes", i)
		}
	}
}
