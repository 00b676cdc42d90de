package gateway

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"postern/audit"
	"postern/broker/wire"
	"postern/internal/atomicfile"
	"postern/internal/state"
	"postern/policy/gate"
)

// HeartbeatEvery is how often the gateway shows that it can still record.
const HeartbeatEvery = 10 * time.Second

// Pulse is the latest heartbeat, as the state folder and /healthz have it.
type Pulse struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
}

func pulsePath(dir state.Dir) string { return dir.Path("gateway", "heartbeat.json") }

// HasRun reports whether a gateway ever started on a state folder.
func HasRun(dir state.Dir) bool {
	_, err := os.Stat(filepath.Dir(pulsePath(dir)))
	return err == nil
}

// ReadPulse returns the latest heartbeat of the gateway on a state folder.
func ReadPulse(dir state.Dir) (Pulse, error) {
	data, err := os.ReadFile(pulsePath(dir))
	if err != nil {
		return Pulse{}, err
	}
	return parsePulse(data)
}

func parsePulse(data []byte) (pulse Pulse, err error) {
	if err := json.Unmarshal(data, &pulse); err != nil || pulse.Version != 1 {
		return Pulse{}, errors.New("the heartbeat is damaged, or from a later version of Postern")
	}
	return pulse, nil
}

type heartbeat struct {
	dir    state.Dir
	log    *audit.Log
	notify func(string)
	last   atomic.Pointer[Pulse]
}

// startHeartbeat records how long the gateway was away, and beats once.
func startHeartbeat(dir state.Dir, log *audit.Log, notify func(string)) *heartbeat {
	h := &heartbeat{dir: dir, log: log, notify: notify}
	h.last.Store(&Pulse{Version: 1})
	previous, err := ReadPulse(dir)
	gap := audit.Event{Kind: audit.EventGap, Duration: time.Since(previous.Time)}
	if err != nil || gap.Duration < 0 {
		gap.Duration, gap.Detail = 0, "of unknown length: the last heartbeat is unreadable or in the future"
	}
	if !errors.Is(err, fs.ErrNotExist) {
		_ = log.Event(gap) // the beat that follows reports a log that fails
	}
	h.beat()
	return h
}

// beat shows a heartbeat only once it is signed and on disk.
func (h *heartbeat) beat() {
	pulse := Pulse{Version: 1, Time: time.Now().UTC()}
	data, err := json.Marshal(pulse)
	if err = errors.Join(err, h.log.Event(audit.Event{Kind: audit.EventHeartbeat}), h.log.Commit()); err == nil {
		err = atomicfile.Replace(pulsePath(h.dir), append(data, '\n'), 0o600)
	}
	if err != nil {
		h.notify(fmt.Sprintf("cannot write the heartbeat: %v", err))
		return
	}
	h.last.Store(&pulse)
}

func (h *heartbeat) stop() error {
	h.beat()
	_, err := h.log.Seal("shutdown")
	return err
}

// serveHealth answers 200 while a call could be made and recorded.
func (g *Gateway) serveHealth(w http.ResponseWriter, _ *http.Request) {
	pulse := *g.heartbeat.last.Load()
	_, halted := gate.Halted(g.config.State)
	_, policyErr := g.policy.Current()
	status, condition := http.StatusServiceUnavailable, ""
	switch {
	case halted:
		condition = "halted"
	case g.disk.full():
		condition = "disk full"
	case policyErr != nil:
		condition = "policy invalid"
	case pulse.Check(DefaultMaxAge) != nil:
		condition = "log failing"
	default:
		status, condition = http.StatusOK, "ok"
	}
	heartbeat, _ := json.Marshal(pulse) // the time is the clock's own
	body := wire.Object(wire.Member("status", wire.Quote(condition)), wire.Member("heartbeat", heartbeat))
	(&response{ResponseWriter: w}).finish(status, append(body, '\n'))
}
