//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"postern/broker/crosscheck/report"
	"postern/internal/testkit"
)

// checker installs a command that gives one verdict, and returns its flags.
func (u *user) checker(verdict, cited string) []string {
	return []string{"--to", "command:" + verdict, "--command", u.program(verdict, prints(answer(verdict, cited)))}
}

func (u *user) postern(args ...string) string {
	u.Helper()
	cmd := u.command(args...)
	cmd.Path, cmd.Args[0] = testkit.Binary(u, "cmd/postern"), "postern"
	out, err := cmd.Output()
	if exit, failed := err.(*exec.ExitError); failed { //nolint:errorlint // Output does not wrap
		return exit.String() + "\n" + string(out)
	}
	return string(out)
}

func TestInvalidInputSendsNothing(t *testing.T) {
	u := newUser(t)
	to, endpoint := u.checker("confirmed", ""), newProvider(t, responds(500, "")).URL
	for _, args := range []string{
		"--from=", "--from nobody:m", "--from command:confirmed", "--claim=", "--to nowhere", "--to openai", "--to command:confirmed",
		"--to compatible:m", "--to compatible:m --base-url " + endpoint + "?a=b",
		"--to compatible:m --base-url " + strings.Replace(endpoint, "127.0.0.1", "0.0.0.0", 1), "--to claude:--help", "--from codex --to openai:m",
		"--file missing", "--file .", "--max-bytes 10", "--timeout 0s", "--timeout soon", "--no-such-flag", "stray", "--served-span a:1-2",
	} {
		u.verify(2, append(to, strings.Fields(args)...)...)
	}
	for _, u.stdin = range []string{"", " \n", "\x7fELF\x00", strings.Repeat("x", 1<<20+1)} {
		u.verify(2, to...)
	}
	u.run(2)
	if u.read("prompt") != "" {
		t.Error("the checker was started")
	}
	u.stdin = strings.Repeat("x", 1<<20)
	u.verify(0, to...)
}

func TestSeveralCheckers(t *testing.T) {
	for verdicts, exit := range map[string]int{
		"confirmed CONFIRMED": 0, "confirmed unclear": 11, "confirmed unclear refuted": 10, "confirmed broken": 6, "unclear broken": 6, "broken refuted": 10,
	} {
		u := newUser(t)
		var to []string
		for verdict := range strings.FieldsSeq(verdicts) {
			to = append(to, u.checker(verdict, "")...)
		}
		if r := u.verify(exit, to...); len(r.Checks) != len(to)/4 {
			t.Errorf("%s: %d checks", verdicts, len(r.Checks))
		}
	}
	// Each of these waits for the other.
	u := newUser(t)
	meet := func(me, other string) string {
		return u.program(me, "touch ~/"+me+".here; until [ -e ~/"+other+".here ]; do sleep 0.01; done\n"+prints(answer("confirmed", "")))
	}
	u.verify(0, "--to", "command:a", "--command", meet("a", "b"), "--to", "command:b", "--command", meet("b", "a"), "--timeout", "20s")
}

func TestCutEvidenceNeverConfirms(t *testing.T) {
	u := newUser(t)
	token := "ghp_" + strings.Repeat("aB3", 12)
	u.stdin = "token " + token + "\nthe rest\n"
	if r := u.verify(11, append(u.checker("confirmed", ""), "--truncate", "--max-bytes", "30")...); !r.Truncated || !r.Evidence[0].Truncated {
		t.Errorf("got %+v", r)
	}
	if prompt := u.read("prompt"); strings.Contains(prompt, token[:8]) || strings.Contains(prompt, "the rest\n") {
		t.Errorf("sent %s", prompt)
	}
	u.verify(10, append(u.checker("refuted", ""), "--truncate", "--max-bytes", "30")...)
	u.verify(0, append(u.checker("confirmed", ""), "--truncate")...)
}

func TestSecretsStayAndQuotesKeepTheirLines(t *testing.T) {
	u := newUser(t, "DB_PASSWORD=tr0ub4dor")
	line := strings.Repeat("MIIEvQ9b", 8) + "\r\n"
	u.write("a.txt", "\ufefftr0ub4dor\r\n-----BEGIN PRIVATE "+"KEY-----\r\n"+line+line+"-----END PRIVATE KEY-----\r\nif a {\r\n\tb()\r\n}\r\n")
	r := u.verify(10, append(u.checker("refuted", "if a { b() }"), "--file", "-", "--file", "a.txt", "--claim", "It is tr0ub4dor")...)
	if f := r.Findings[0]; f.File != "a.txt" || f.Line != 6 || len(r.Evidence) != 2 || len(r.Evidence[1].Redacted) != 2 {
		t.Errorf("got %+v", r)
	}
	if prompt := u.read("prompt"); strings.Contains(prompt, "tr0ub4dor") || strings.Contains(prompt, "MIIEvQ") {
		t.Errorf("sent %s", prompt)
	}
	want := report.Finding{Message: "never unlocked", Quote: "p.mu.Lock()", File: "stdin", Line: 6, Patched: &report.Place{File: "pool.go", Line: 41}}
	if got := u.verify(10, u.checker("refuted", want.Quote)...).Findings[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAskAnswersWithoutAVerdict(t *testing.T) {
	u := newUser(t)
	if r := u.run(0, append([]string{"ask", "--question", "Why?"}, u.checker("refuted", "p.mu")...)...); r.Verdict != nil || r.Summary != "because" {
		t.Errorf("got %+v", r)
	}
	u.run(6, append([]string{"ask", "--question", "Why?"}, u.checker("refuted", "invented")...)...)
	u.run(2, "ask", "--question", "Why?", "--from", "anthropic", "--to", "claude")
}

func TestPosternStartsItAndTheLogVerifies(t *testing.T) {
	u := newUser(t)
	program := u.program("mine", prints(`{"verdict":"refuted","summary":"::error::no\nCONFIRMED\u001b[2J","findings":[]}`))
	args := []string{"crosscheck", "verify", "--from", "human", "--claim", "c", "--to", "command:mine", "--command", program}
	if got, want := u.postern(args...), "exit status 10\nREFUTED\ncommand:mine: refuted\n  \\x3a:error::no\n  CONFIRMED\\x1b[2J\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	logs, _ := filepath.Glob(filepath.Join(u.home, ".postern", "receipts", "*.jsonl"))
	log, _ := os.ReadFile(logs[0])
	if got := u.postern("verify", "--file", logs[0]); !strings.HasPrefix(got, "VERIFIED") || !strings.Contains(string(log), "refuted") || strings.Contains(string(log), "p.mu") {
		t.Errorf("got %s for\n%s", got, log)
	}
	u.env = append(u.env, "PATH=/nowhere")
	if got := u.postern(append(args, "--json")...); !strings.HasPrefix(got, "exit status 3\n{") {
		t.Errorf("without the helper: %s", got)
	}
}

func TestNothingLeavesPastTheGate(t *testing.T) {
	u := newUser(t)
	to := u.checker("confirmed", "")
	u.stdin = "func rebalance(ledger *Ledger, threshold int64) error {\n\tfor _, account := range ledger.overdrawnAccounts(threshold) {\n" +
		"\t\tif err := ledger.sweepReservesInto(account, threshold-account.balance); err != nil {\n\t\t\treturn wrapSweepFailure(account, err)\n\t\t}\n\t}\n\treturn ledger.sealQuarter()\n}\n"
	u.write("repo/ledger.go", "package ledger\n\n"+u.stdin)
	u.postern("index", "--out", "index", "repo")
	if r := u.verify(2, append(to, "--index", "index")...); !strings.Contains(r.Error.Message, "ledger.go:") {
		t.Errorf("got %v", r.Error)
	}
	u.verify(3, append(to, "--receipts", "repo/ledger.go/logs")...)
	u.postern("halt")
	u.verify(3, to...)
	if u.read("prompt") != "" {
		t.Error("the checker was started")
	}
	u.postern("resume")
	u.verify(0, append(to, "--index", "index", "--served-span", "ledger.go:1-10")...)
}

// slowChecker returns the flags of a checker that runs script with a pipe as its
// stdout. started waits for it, and returns what waits for all its processes to end.
func (u *user) slowChecker(script string) (flags []string, started func() (ended func())) {
	pipe := filepath.Join(u.home, "alive")
	u.must(syscall.Mkfifo(pipe, 0o600))
	return []string{"--to", "command:slow", "--command", u.program("slow", "exec >~/alive; "+script)}, func() func() {
		alive, err := os.Open(pipe)
		u.must(err)
		return func() {
			defer alive.Close()
			_ = alive.SetDeadline(time.Now().Add(20 * time.Second))
			if _, err := alive.Read(make([]byte, 1)); os.IsTimeout(err) {
				u.Error("the checker is still running")
			}
		}
	}
}

func TestCancellingEndsTheChecker(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		script, exit := "sleep 60 & wait", 4
		if signal == syscall.SIGKILL {
			if script, exit = "exec sleep 60", -1; runtime.GOOS != "linux" {
				continue
			}
		}
		u := newUser(t, "TMPDIR="+t.TempDir())
		to, started := u.slowChecker(script)
		cmd := u.command(append([]string{"ask", "--question", "q"}, to...)...)
		u.must(cmd.Start())
		ended := started()
		u.must(cmd.Process.Signal(signal))
		_ = cmd.Wait()
		if ended(); cmd.ProcessState.ExitCode() != exit {
			t.Errorf("%v: exit %d", signal, cmd.ProcessState.ExitCode())
		}
	}
}

func TestTimeoutCoversAPipeThatNobodyOpens(t *testing.T) {
	u := newUser(t)
	u.must(syscall.Mkfifo(filepath.Join(u.home, "pipe"), 0o600))
	u.verify(4, append(u.checker("confirmed", ""), "--file", "pipe", "--timeout", "100ms")...)
}

func TestNoPartOfASecretIsShownInAFailure(t *testing.T) {
	const key = "QZQZQZQZ7QZQZQZQZ8QZQZQZQZ"
	keys := strings.Repeat(key+" ", 100) // any cut is likely to be inside one
	p := newProvider(t, responds(401, keys))
	u := newUser(t, "POSTERN_COMPATIBLE_API_KEY="+key)
	r := u.verify(3, "--to", "compatible:m", "--base-url", p.URL, "--to", "command:c", "--command", u.program("c", "echo "+keys+">&2; exit 1"))
	for _, check := range r.Checks {
		if message := check.Error.Message; strings.Contains(message, "Z") || len(message) > 1000 {
			t.Errorf("got %s", message)
		}
	}
}

func TestTheReportOpensItsRecord(t *testing.T) {
	u := newUser(t)
	r := u.verify(0, u.checker("confirmed", "p.mu")...)
	sources, _ := json.Marshal(r.Evidence)
	check, _ := json.Marshal(r.Checks[0])
	for text, held := range map[string]bool{
		`{"claim":` + quote(r.Claim) + `,"evidence":` + string(sources) + `}`: true,
		`{"claim":"another","evidence":` + string(sources) + `}`:              false,
		string(check): true,
	} {
		if got := u.postern("log", "disclose", r.Log, "--text", text); strings.Contains(got, "postern-disclosure") != held {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

// BenchmarkOwnShare runs the whole process on 1 MiB of evidence against a
// provider that answers at once.
func BenchmarkOwnShare(b *testing.B) {
	line := "+\tif err := pool.acquire(ctx, \"name\"); err != nil && n < 3 {\n"
	text := strings.Repeat(line, 1<<20/len(line)-1) + "the last line\n"
	reply := answer("confirmed", "the last line")
	measure := func(b *testing.B, u *user, to []string) {
		u.stdin = text
		u.verify(0, to...)
		var cpu time.Duration
		for b.Loop() {
			cmd := u.command(append([]string{"verify", "--from", "human", "--claim", "c"}, to...)...)
			u.must(cmd.Run())
			cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
	}
	for _, a := range apis {
		b.Run(a.channel, func(b *testing.B) {
			u, to := a.client(b, newProvider(b, a.says(reply)).URL)
			measure(b, u, to)
		})
	}
	b.Run("command", func(b *testing.B) {
		u := newUser(b)
		measure(b, u, []string{"--to", "command:c", "--command", u.write("c", "#!/bin/sh\ncat >/dev/null; echo '"+reply+"'\n")})
	})
}
