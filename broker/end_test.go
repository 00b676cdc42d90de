package broker

import (
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestCrashAnswersEveryOpenRequest(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.failure = errors.New("the server exited with status 3")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.server.out.Close()
	r.client.getsWith(`"id":1,"error"`, "status 3")
	if err := r.wait(); !errors.Is(err, r.failure) {
		t.Errorf("Run gave %v", err)
	}
	r.recorded("tools/call echo allow", "→ lost")
}

func TestServerThatLeavesACallUnansweredHasFailed(t *testing.T) {
	r := start(t, allow("echo"))
	r.client.send(toolCall(`1`, "echo", `{}`))
	r.server.getsWith("tools/list")
	r.server.out.Close()
	r.client.getsWith(`"id":1,"error"`)
	if r.wait() == nil {
		t.Error("Run reported success")
	}
}

func TestCallsInFlightFinishAfterTheClientCloses(t *testing.T) {
	r := listed(t, allow("echo"), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.passes(request(`2`, "subscriptions/listen", `{}`))
	r.returns(request(`7`, "roots/list", `{}`))
	r.client.out.Close()
	r.server.getsWith(`"id":7,"error"`)
	r.returns(result(`1`, `{}`))
	must(t, r.wait())
	if _, err := r.server.lines.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("the server's input is still open: %v", err)
	}
}

func TestGraceRunsOut(t *testing.T) {
	r := listed(t, graceOf(time.Millisecond, nil), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.client.out.Close()
	r.client.getsWith(`"id":1,"error"`)
	if r.wait() == nil {
		t.Error("Run reported success")
	}
}

func TestPeerThatStopsReadingHoldsUpTheOther(t *testing.T) {
	const unbounded = 32 << 20
	frame := notice("notifications/progress", `{"message":"`+strings.Repeat("x", 4000)+`"}`) + "\n"
	for _, name := range []string{"client", "server"} {
		r := start(t, allow())
		writer := map[string]*peer{"client": r.client, "server": r.server}[name].out
		written, err := 0, error(nil)
		for err == nil && written < unbounded {
			must(t, writer.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
			_, err = writer.WriteString(frame)
			written += len(frame)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the %s wrote %d bytes that nobody read: %v", name, written, err)
		}
		r.interrupt()
		must(t, r.wait())
	}
}

func graceOf(grace time.Duration, hungUp <-chan struct{}) setup {
	s := allow("echo")
	s.adjust = func(c *Config) { c.Grace, c.HungUp = grace, hungUp }
	return s
}

// padding is more than a pipe holds.
var padding = `{"x":"` + strings.Repeat("x", 1<<20) + `"}`

func TestGraceStartsAnewWithEachAnswer(t *testing.T) {
	t.Parallel()
	const calls, grace = 25, 2 * time.Second
	r := listed(t, graceOf(grace, nil), "echo")
	for id := range calls {
		r.passes(toolCall(strconv.Itoa(id), "echo", `{}`))
	}
	r.client.out.Close()
	for id := range calls {
		time.Sleep(grace / (calls - 5))
		r.returns(result(strconv.Itoa(id), `{}`))
	}
	must(t, r.wait())
}

func TestGraceWaitsForASlowClient(t *testing.T) {
	t.Parallel()
	const grace = time.Second
	r := listed(t, graceOf(grace, nil), "echo")
	r.passes(toolCall(`1`, "echo", `{}`))
	r.passes(toolCall(`2`, "echo", `{}`))
	r.server.send(result(`1`, padding))
	_, err := r.client.lines.Peek(1)
	must(t, err)
	r.client.out.Close()
	time.Sleep(grace * 3 / 2)
	r.server.send(result(`2`, `{}`))
	r.client.gets(result(`1`, padding))
	r.client.gets(result(`2`, `{}`))
	must(t, r.wait())
}

func TestServerThatDoesNotReadCannotOutstayTheClient(t *testing.T) {
	hungUp := make(chan struct{})
	r := listed(t, graceOf(time.Millisecond, hungUp), "echo")
	r.client.send(toolCall(`1`, "echo", padding))
	_, err := r.server.lines.Peek(1)
	must(t, err)
	r.client.out.Close()
	close(hungUp)
	r.client.getsWith(`"id":1,"error"`)
	if r.wait() == nil {
		t.Error("Run reported success")
	}
}

func TestRequestsOnTheirWayAreAnsweredAfterTheServerHasGone(t *testing.T) {
	const calls = 1000 // they fit into a pipe, and their answers do not
	r := start(t, allow("echo"))
	var frames []string
	for id := range calls {
		frames = append(frames, request(strconv.Itoa(id), "ping", `{}`))
	}
	r.client.send(toolCall(`"first"`, "echo", `{}`))
	r.server.getsWith("tools/list")
	r.server.out.Close()
	r.client.send(frames...)
	time.Sleep(2 * lastWords)
	if len(r.done) > 0 {
		t.Fatal("the session ended with answers unwritten")
	}
	answered := map[string]bool{}
	for range calls + 1 {
		answered[idOf(r.client.getsWith(`"error"`))] = true
	}
	if len(answered) != calls+1 {
		t.Errorf("%d requests have an answer", len(answered))
	}
}

func TestServerThatDoesNotReadItsRefusalsIsHeldUp(t *testing.T) {
	r := start(t, allow())
	frames := strings.Repeat(`{"id":1,"method":7}`+"\n", 3000)
	for written, err := 0, error(nil); err == nil; written += len(frames) {
		if written > maxBacklog {
			t.Fatalf("the broker holds the answers to %d bytes of requests", written)
		}
		must(t, r.server.out.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		_, err = r.server.out.WriteString(frames)
	}
}
