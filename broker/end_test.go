package broker

import (
	"errors"
	"io"
	"os"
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
	s := allow("echo")
	s.adjust = func(c *Config) { c.Grace = time.Millisecond }
	r := listed(t, s, "echo")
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
