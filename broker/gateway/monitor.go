package gateway

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"postern/broker/remote/endpoint"
	"postern/broker/wire"
)

// DefaultMaxAge lets two heartbeats go missing.
const DefaultMaxAge = 3*HeartbeatEvery + 5*time.Second

// Check returns why a heartbeat counts as silence. One from the future does
// too, or a single forged time would keep a monitor content for good.
func (p Pulse) Check(maxAge time.Duration) error {
	switch age := time.Since(p.Time).Round(time.Second); {
	case age > maxAge:
		return fmt.Errorf("the last heartbeat is %v old", age)
	case age < -maxAge:
		return fmt.Errorf("the last heartbeat lies %v in the future", age.Abs())
	}
	return nil
}

// FetchPulse asks the gateway at a URL for its latest heartbeat.
func FetchPulse(ctx context.Context, url string) (Pulse, error) {
	u, err := endpoint.Parse(url)
	if err != nil {
		return Pulse{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, HeartbeatEvery)
	defer cancel()
	u.Path = "/healthz"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return Pulse{}, err
	}
	response, err := endpoint.NewClient().Do(request)
	if err != nil {
		return Pulse{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	if err != nil {
		return Pulse{}, err
	}
	return parsePulse(wire.Get(body, "heartbeat"))
}
