//go:build unix

package main

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"postern/internal/testkit"
)

func TestServeSealsOnEveryExitItCanCatch(t *testing.T) {
	signal := func(sig os.Signal) func(*served) {
		return func(s *served) {
			_ = s.cmd.Process.Signal(sig)
			_, _ = s.out.ReadString('\n') // stdin stays open until the signal has done its work
		}
	}
	for name, c := range map[string]struct {
		end    func(*served)
		status int
	}{
		"stdin closes": {func(*served) {}, 0},
		"stdout closes": {func(s *served) {
			s.stdout.Close()
			_ = s.send(2, "echo", `{}`)
		}, 0},
		"SIGTERM": {signal(syscall.SIGTERM), 0},
		"SIGINT":  {signal(syscall.SIGINT), 0},
		"SIGHUP":  {signal(syscall.SIGHUP), 0},
		"crash":   {func(s *served) { s.call("crash", `{}`, `"error"`) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			n := arrive(t)
			s := n.serveTestServer()
			s.call("echo", `{"text":"hi"}`, `"hi"`)
			c.end(s)
			if status := s.finish(); status != c.status {
				t.Errorf("exit status %d, want %d\n%s", status, c.status, &s.stderr)
			}
			if verdict := n.verdict(); !strings.HasPrefix(verdict, "VERIFIED") {
				t.Error(verdict)
			}
			stderr := s.stderr.String()
			_, tip, _ := strings.Cut(stderr, "tip ")
			if !strings.Contains(stderr, strings.TrimSpace(n.says("key"))) || len(tip) < 64 ||
				!strings.HasPrefix(n.says("verify", "--file", n.logs()[0], "--tip", tip[:64]), "VERIFIED") {
				t.Errorf("stderr lacks the public key or the tip:\n%s", stderr)
			}
		})
	}
}

func TestServeAnswersCallsInFlightAfterStdinCloses(t *testing.T) {
	s := arrive(t).serveTestServer()
	_ = s.send(1, "sleep", `{"ms":300}`)
	s.in.Close()
	s.expect("slept")
	if status := s.finish(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}

func TestServeAnswersWhenTheServerDiesAtStart(t *testing.T) {
	s := arrive(t).serve("--allow-tool", "*", "--", "sh", "-c", "echo broken >&2; exit 7")
	s.call("echo", `{}`, `"id":1,"error"`)
	if status := s.finish(); status == 0 || !strings.Contains(s.stderr.String(), "] broken\n") {
		t.Errorf("exit status %d\n%s", status, &s.stderr)
	}
}

func TestServerStderrCannotPassForPosterns(t *testing.T) {
	s := arrive(t).serveTestServer("--name", "postern")
	s.call("stderr", `{"text":"\u001b[1A\rpostern: forged\npostern: forged"}`, `"result"`)
	s.finish()
	stderr := s.stderr.String()
	if strings.ContainsAny(stderr, "\x1b\r") || strings.Contains(stderr, "\npostern: forged") || strings.Count(stderr, "forged") != 2 {
		t.Errorf("stderr is %q", stderr)
	}
}

func TestLogHoldsNoSecret(t *testing.T) {
	const secret = "hunter2-in-plain"
	n := arrive(t)
	cmd := n.start(n.postern, "serve", "--allow-tool", "echo", "--pass-env", "PHRASE", "--",
		testkit.Binary(t, "hack/testserver"), "-instructions", secret)
	cmd.Env = append(cmd.Env, "PHRASE="+secret)
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":"` + secret + `","method":"tools/call","params":{"name":"echo","arguments":{"text":"` + secret + `"}}}`)
	if out, err := cmd.Output(); err != nil || !bytes.Contains(out, []byte(`"text":"`+secret)) {
		t.Fatalf("%v: %s", err, out)
	}
	if log, err := os.ReadFile(n.logs()[0]); err != nil || bytes.Contains(log, []byte(secret)) {
		t.Errorf("%v: %s", err, log)
	}
}

func TestManyBrokersStartAtOnceInANewHome(t *testing.T) {
	const brokers = 50
	n := arrive(t)
	var sessions [brokers]*served
	for i := range sessions {
		sessions[i] = n.serveTestServer()
		_ = sessions[i].send(1, "echo", `{"text":"hi"}`)
	}
	for _, s := range sessions {
		s.expect(`"hi"`)
		s.finish()
	}
	if verdict := n.says("verify"); len(n.logs()) != brokers || !strings.Contains(verdict, "VERIFIED") {
		t.Errorf("%d logs: %s", len(n.logs()), verdict)
	}
}

// POSTERN_TEST_KILLS sets how many brokers are killed.
func TestEveryCallThatTheServerSawSurvivesAKill(t *testing.T) {
	kills, err := strconv.Atoi(os.Getenv("POSTERN_TEST_KILLS"))
	if err != nil {
		kills = 10
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range kills {
		n, traces := arrive(t), testkit.TempDir(t)
		trace := filepath.Join(traces, "trace")
		s := n.serve("--allow-tool", "echo", "--allow-write", traces, "--", testkit.Binary(t, "hack/testserver"), "-trace", trace)
		s.call("echo", `{}`, `"result"`)
		var load sync.WaitGroup
		load.Go(func() {
			for id := 2; s.send(id, "echo", `{}`) == nil; {
				id++
			}
		})
		load.Go(func() { _, _ = s.out.WriteTo(new(bytes.Buffer)) })
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		_ = s.cmd.Process.Kill()
		load.Wait()
		s.finish()

		seen, _ := os.ReadFile(trace)
		log, _ := os.ReadFile(n.logs()[0])
		signed := log[:bytes.LastIndex(log, []byte(`"sig":`))]
		if saw, recorded := bytes.Count(seen, []byte("tools/call")), bytes.Count(signed, []byte("tools/call")); saw == 0 || saw > recorded {
			t.Fatalf("the server saw %d calls, and %d are signed", saw, recorded)
		}
		if verdict := n.verdict(); !strings.HasPrefix(verdict, "INCOMPLETE") {
			t.Fatal(verdict)
		}
		os.RemoveAll(n.home)
		os.RemoveAll(traces)
	}
}

func TestServeEndsAlthoughNobodyReadsStderr(t *testing.T) {
	n := arrive(t)
	unread, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer stderr.Close()
	// The pipe is full before the server leaves, and takes the last lines of neither.
	cmd := n.start(n.postern, "serve", "--", "sh", "-c", "yes | head -c 60000 >&2")
	cmd.Stderr = stderr
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
	if verdict := n.verdict(); !strings.HasPrefix(verdict, "VERIFIED") {
		t.Error(verdict)
	}
}

func TestServerCannotCommandACILog(t *testing.T) {
	const commands = `::error::a ##[error]b ##vso[task.complete]c`
	const tools = `[{"name":"` + commands + `","description":"` + commands + `"}]`
	const server = `echo "$0"; echo "$0" >&2; read -r line; printf '%s\n' "$1"`
	n := arrive(t)
	for _, reply := range []string{
		`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"\n` + commands + `"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"` + commands + `"}`,
	} {
		argv := []string{"--", "sh", "-c", server, commands, reply}
		s := n.serve(argv...)
		_, _ = io.WriteString(s.in, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n")
		s.expect(`"error"`)
		s.finish()
		said := s.stderr.String() + n.says(append([]string{"tools"}, argv...)...) +
			n.says("tools", "--", testkit.Binary(t, "hack/testserver"), "-tools", tools)
		if !strings.Contains(said, "error]b") || regexp.MustCompile(`(?m)^\s*::|##(vso)?\[`).MatchString(said) {
			t.Errorf("the log would be:\n%s", said)
		}
	}
}

func TestToolsOfAListThatComesRound(t *testing.T) {
	for _, strict := range []string{"-strict-cursor=false", "-strict-cursor"} {
		said := arrive(t).says("tools", "--", testkit.Binary(t, "hack/testserver"), "-page", "4", "-empty-cursor", strict)
		if strings.Count(said, "A tool for tests.") != 6 {
			t.Error(said)
		}
	}
}

func TestToolsOfAServerThatAnswersNotifications(t *testing.T) {
	const server = `for reply in '1,"result":{}' 'null,"error":{"code":-32601}' '2,"result":{"tools":[{"name":"found"}]}'; do
		read -r line; echo '{"jsonrpc":"2.0","id":'"$reply}"; done`
	if said := arrive(t).says("tools", "--", "sh", "-c", server); !strings.Contains(said, "found  may write") {
		t.Error(said)
	}
}
