//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// sees runs postern, and returns its stdout if it exits with status and what it
// prints matches the regular expression want.
func (n *newcomer) sees(status int, want string, args ...string) string {
	n.t.Helper()
	var stderr bytes.Buffer
	cmd := n.start(n.postern, args...)
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile("(?s)"+want).MatchString(string(out)+stderr.String()) {
		n.t.Fatalf("postern %q: status %d, want %d and %s\n%s%s", args, cmd.ProcessState.ExitCode(), status, want, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// saves writes a file in the home, and returns its path.
func (n *newcomer) saves(name, text string) string {
	path := filepath.Join(n.home, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		n.t.Fatal(err)
	}
	return path
}

// echoes runs a whole session of one allowed and one refused call, and returns its log.
func (n *newcomer) echoes() string {
	s := n.serveTestServer("--name", "test")
	s.call("echo", `{"text":"open sesame"}`, "open sesame")
	s.call("absent", `{}`, "error")
	s.finish()
	logs := n.logs()
	return logs[len(logs)-1]
}

func TestEvidenceOfRealSessions(t *testing.T) {
	n, stranger := arrive(t), arrive(t)
	first := n.echoes()
	oldKey := n.sees(0, "", "key")
	newKey := n.sees(0, "retired", "keygen", "--rotate")
	n.echoes()

	n.sees(0, `^VERIFIED: 2 logs.*signatures +ok.*chain +ok.*seals +ok.*pairing +ok.*self-signed`, "verify")
	n.sees(1, `^FAILED.*line 1: it is not signed by a trusted key`, "verify", filepath.Dir(first), "--pubkey", newKey)
	n.sees(0, `"status": "VERIFIED".*"pairing": {\s*"result": "ok"`, "verify", filepath.Dir(first), "--pubkey", newKey, "--pubkey", oldKey, "--json")
	n.sees(0, `test +echo +allow +\S+ +ok +[\d.]+\S*s\n.*absent +deny`, "log", "show")
	n.sees(64, `want one of allow, ask, deny`, "log", "show", "--verdict", "denied")
	n.sees(0, `nothing matches`, "log", "show", "--tool", "echo", "--until", "1h")
	n.sees(0, `<!doctype html>.*VERIFIED.*absent`, "log", "report", "--out", "-")
	n.sees(64, `would overwrite`, "log", "report", "--out", first)
	n.sees(64, `would overwrite`, "log", "report", "--out", ".postern/key")
	n.sees(64, `would overwrite`, "log", "report", "--out", ".postern/key.retired/"+oldKey)

	// Someone who has only the log, the public key and a proof.
	text, _ := os.ReadFile(first)
	log := stranger.saves("log.jsonl", string(text))
	proof := n.sees(0, "", "log", "disclose", first, "--text", `{"text": "open sesame"}`)
	stranger.sees(0, `^VERIFIED.*arguments.*echo.*open sesame`, "verify", "--file", log, "--pubkey", oldKey, "--disclosure", stranger.saves("proof", proof))
	stranger.sees(1, `^FAILED.*does not hold`, "verify", "--file", log, "--pubkey", oldKey, "--disclosure", stranger.saves("proof", strings.Replace(proof, "sesame", "barley", 1)))
	stranger.sees(0, `\n! .*echo.*UNVERIFIED`, "log", "show", log)

	n.sees(0, `wrote \d+ statements`, "scitt", "export", "--file", first, "--out", "out", "--issuer", "https://example.com", "--alg", "-8")
	n.sees(0, `wrote \d+ statements`, "scitt", "export", first, "--out", "again", "--issuer", "https://example.com")
	stranger.sees(1, `"status": "FAILED".*no key`, "scitt", "verify", "out", "--json")
	n.sees(0, `"algorithm": -8`, "scitt", "verify", "--pubkey", newKey, "out", "--json")
	n.sees(1, `^FAILED`, "scitt", "verify", "--pubkey", oldKey, "out")

	os.Remove(first)
	n.sees(1, `^FAILED.*1 log removed.*log forget`, "verify")
	n.sees(0, `recorded the removal`, "log", "forget")
	n.sees(0, `^VERIFIED.*owner removed`, "verify")
}

func TestAKilledSessionIsIncompleteUntilSealed(t *testing.T) {
	n := arrive(t)
	s := n.serveTestServer()
	s.call("echo", `{"text":"hi"}`, "hi")
	n.sees(0, `^VERIFIED.*1 open`, "verify")
	n.sees(1, `^INCOMPLETE`, "verify", "--file", n.logs()[0])
	n.sees(0, `nothing to seal`, "log", "seal")
	_ = s.cmd.Process.Kill()
	s.finish()
	n.sees(1, `^INCOMPLETE.*vouched for.*log seal`, "verify")
	n.sees(0, `^sealed `, "log", "seal")
	n.sees(0, `^VERIFIED.*sealed late`, "verify")
}

func TestWitnessInAnotherHome(t *testing.T) {
	n, other := arrive(t), arrive(t)
	log := n.echoes()
	witnessKey := other.sees(0, "", "witness", "key")
	server := other.start(other.postern, "witness", "serve", "--bind", "127.0.0.1:0", "--pubkey", n.sees(0, "", "key"))
	stderr, _ := server.StderrPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	var url string
	for lines := bufio.NewScanner(stderr); url == "" && lines.Scan(); {
		_, url, _ = strings.Cut(lines.Text(), "listening on ")
	}
	verify := []string{"verify", "--witness-key", witnessKey, "--witness", url}
	n.sees(1, `^INCOMPLETE: witness`, verify...)
	n.sees(0, `co-signed`, "witness", "send", "--to", url, "--once")
	n.sees(0, `^VERIFIED.*witness +ok`, verify...)

	text, _ := os.ReadFile(log)
	_ = os.Truncate(log, int64(bytes.IndexByte(text, '\n')+1))
	n.sees(0, `^sealed`, "log", "seal")
	n.sees(0, `^VERIFIED`, "verify")
	n.sees(1, `^FAILED`, verify...)
	n.sees(1, `shrank|forked`, "witness", "send", "--to", url, "--once")

	_ = server.Process.Signal(syscall.SIGTERM)
	if err := server.Wait(); err != nil {
		t.Error(err)
	}
	n.sees(1, `^FAILED: cannot check against the witness`, verify...)
	n.sees(1, `^FAILED.*line \d`, "verify", "--witness-key", witnessKey, "--witness", filepath.Join(other.home, ".postern", "witness"))
}

func TestReconcileARealSession(t *testing.T) {
	n := arrive(t)
	policy := n.saves("policy.json", `{"spend":[{"tool":"echo","amount":"price","currency":"in","payee":"text"}]}`)
	s := n.serveTestServer("--policy", policy)
	s.call("echo", `{"text":"Acme","price":1234.5,"in":"eur"}`, "Acme")
	s.call("echo", `{"text":"=Globex","price":"7","in":"EUR"}`, "Globex")
	s.finish()
	statement := n.saves("card.csv", fmt.Sprintf("\ufeffKarte 1234\r\n\r\nDatum;Empfänger;Betrag\r\n%[1]s;ACME GMBH;-1.234,50\r\n%[1]s;Initech;-0,99\r\n", time.Now().Format("02.01.2006")))
	n.sees(1, `matched.*1234.50 EUR.*ghost.*0.99.*unpaid.*7.00 EUR`, "reconcile", "--statement", statement)
	n.sees(1, `unpaid,[-\d]+,7.00,EUR,'=Globex`, "reconcile", "--statement", statement, "--out", "-")
	n.sees(64, `would overwrite`, "reconcile", "--statement", statement, "--out", statement)
	n.sees(64, `would overwrite`, "reconcile", "--statement", statement, "--out", ".postern/key")
}

func TestParseMoment(t *testing.T) {
	now := time.Date(2027, 3, 10, 12, 0, 0, 0, time.Local)
	for text, want := range map[string]string{
		"2027-01-31":       "2027-01-31 00:00:00 2027-02-01 00:00:00",
		"2027-01-31 14:05": "2027-01-31 14:05:00 2027-01-31 14:06:00",
		"90m":              "2027-03-10 10:30:00 2027-03-10 10:30:00",
		"7d":               "2027-03-03 12:00:00 2027-03-03 12:00:00",
	} {
		if start, end, err := parseMoment(text, now); err != nil || start.Format(time.DateTime)+" "+end.Format(time.DateTime) != want {
			t.Errorf("%s: %v to %v, %v", text, start, end, err)
		}
	}
	if _, _, err := parseMoment("01/02/2027", now); err == nil {
		t.Error("guessed at an ambiguous date")
	}
}
