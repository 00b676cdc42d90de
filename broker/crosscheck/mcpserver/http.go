package mcpserver

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/server"
)

// Path is the endpoint of the HTTP transport.
const Path = "/mcp"

// Listen opens HOST:PORT, or a bare port, and refuses any host but loopback.
func Listen(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = "localhost:" + address
	}
	at, err := netip.ParseAddrPort(strings.Replace(address, "localhost:", "127.0.0.1:", 1))
	if err != nil || !at.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address with a port, such as 127.0.0.1:8765", address)
	}
	return net.Listen("tcp", at.String())
}

// ServeHTTP answers Streamable HTTP requests that bear the token, until ctx ends.
// limit bounds a request's body.
func ServeHTTP(ctx context.Context, listener net.Listener, tools *server.MCPServer, token string, limit int64) error {
	transport := http.MaxBytesHandler(server.NewStreamableHTTPServer(tools, server.WithStateLess(true)), limit)
	mux := http.NewServeMux()
	mux.HandleFunc(Path, func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case r.Header.Get("Origin") != "":
			http.Error(w, "web pages may not call this server", http.StatusForbidden)
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the bearer token is missing or wrong", http.StatusUnauthorized)
		default:
			transport.ServeHTTP(w, r)
		}
	})
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Checks under way are cancelled by now, and only have their records to write.
	grace, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := web.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return web.Close()
}
