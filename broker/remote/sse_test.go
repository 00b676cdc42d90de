package remote

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"postern/broker/wire"
)

// newSSEServer answers every request with its params, and drops the stream at a ping.
func newSSEServer(t *testing.T, postURL string, pings *atomic.Int32) string {
	messages := make(chan wire.Message)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sse", func(w http.ResponseWriter, r *http.Request) {
		stream(w, "event: endpoint\ndata: "+postURL+"\n\n")
		for {
			select {
			case m := <-messages:
				if m.Method == "ping" {
					pings.Add(1)
					return
				}
				stream(w, "event: message\ndata: "+string(wire.NewResult(m.ID, m.Params))+"\n")
			case <-r.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("POST /messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if m, _ := wire.Parse(body); m.Kind == wire.Request && r.Header.Get("Key") == "k" {
			messages <- m
		}
		w.WriteHeader(http.StatusAccepted)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/sse"
}

func TestSSEIsFoundAndSurvivesADrop(t *testing.T) {
	var pings atomic.Int32
	p := dial(t, Config{URL: newSSEServer(t, "/messages?session=1", &pings), Headers: []string{"Key: k"}})
	p.say(initialize, initialized, toolCall(1))
	p.expect(`"id":"init","result"`)
	p.expect(`"id":1,"result"`)
	p.say(`{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	p.expect(`"id":2,"error"`, "ended before the reply")
	p.say(toolCall(3))
	p.expect("list_changed")
	p.expect(`"id":3,"result"`)
	if p.expectEnd(); pings.Load() != 1 {
		t.Errorf("the lost request was sent %d times", pings.Load())
	}
}

func TestSSEEndpointStaysOnItsOrigin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another origin was called") }))
	defer other.Close()
	p := dial(t, Config{URL: newSSEServer(t, other.URL+"/messages", nil)})
	p.say(initialize)
	p.expect(`"error"`, "another origin")
}
