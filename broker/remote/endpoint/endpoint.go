// Package endpoint decides which URLs Postern will call, how it calls them, and
// how much of one it may show.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"postern/internal/loopback"
)

// Parse accepts an https URL, or an http one on loopback. Its errors show no
// more than [Origin] does.
func Parse(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil, u.Hostname() == "", u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL must look like https://HOST/PATH")
	case u.Scheme == "http" && !IsLoopback(u):
		return nil, fmt.Errorf("%s is plain HTTP, which is for loopback only; use https", Origin(u))
	}
	u.Host, u.Fragment, u.RawFragment = strings.ToLower(u.Host), "", ""
	return u, nil
}

// IsLoopback reports whether u names this machine.
func IsLoopback(u *url.URL) bool { return loopback.Is(u.Hostname()) }

// Origin returns the scheme, the host, and the port unless it is the default.
func Origin(u *url.URL) string {
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// IsPlain reports whether a URL is only a host and a path of short words, and so
// may be shown and put on a command line. Services put keys in the user part,
// the query and the path.
func IsPlain(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || strings.ContainsAny(text, "?#${}%&;'\"`|<>() \t\\") {
		return false
	}
	return !slices.ContainsFunc(strings.Split(u.Path, "/"), func(word string) bool {
		const longWord, longMixedWord = 20, 8
		mixed := strings.ContainsAny(word, "0123456789=") || word != strings.ToLower(word)
		return len(word) >= longWord || mixed && len(word) >= longMixedWord
	})
}

// Show returns as much of a URL as is safe to print and to record.
func Show(text string) string {
	u, err := url.Parse(text)
	switch {
	case IsPlain(text):
		return text
	case err != nil || u.Host == "":
		return "…"
	}
	return Origin(u) + "/…"
}

// Cause strips the URL from an error of an [http.Client].
func Cause(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// NewClient returns a client that follows no redirect, uses the environment's
// proxy, and notices within half a minute that a peer has vanished.
func NewClient() *http.Client {
	const patience = 10 * time.Second
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment,
			DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				dialer := net.Dialer{
					Timeout:         patience,
					KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: patience, Interval: patience / 2, Count: 3},
				}
				if strings.HasPrefix(address, "localhost:") {
					dialer.Control = onlyLoopback
				}
				return dialer.DialContext(ctx, network, address)
			},
			TLSHandshakeTimeout:    patience,
			IdleConnTimeout:        90 * time.Second,
			MaxIdleConnsPerHost:    64,
			MaxResponseHeaderBytes: 1 << 20,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 2 * patience, PingTimeout: patience},
		},
	}
}

// onlyLoopback stops a resolver from sending plain HTTP elsewhere.
func onlyLoopback(_, address string, _ syscall.RawConn) error {
	if target, _ := netip.ParseAddrPort(address); !target.Addr().IsLoopback() {
		return errors.New("localhost resolves to an address that is not loopback")
	}
	return nil
}
