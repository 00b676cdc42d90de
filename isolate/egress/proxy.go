package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"postern/internal/environ"
)

// proxyFunc returns the user's proxy for host:port, or nil to dial directly.
type proxyFunc func(address string, port uint16) (*url.URL, error)

// proxyFrom reads the usual variables. The gate relays bytes and not requests,
// so the port stands for the scheme: 80 is http, and all else is https.
func proxyFrom(env []string) proxyFunc {
	get := func(upper, lower string) string { return cmp.Or(environ.Get(env, upper), environ.Get(env, lower)) }
	all := get("ALL_PROXY", "all_proxy")
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY", "http_proxy"), all),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY", "https_proxy"), all),
		NoProxy:    get("NO_PROXY", "no_proxy"),
	}
	choose := config.ProxyFunc()
	return func(address string, port uint16) (*url.URL, error) {
		if port == 80 {
			return choose(&url.URL{Scheme: "http", Host: address})
		}
		return choose(&url.URL{Scheme: "https", Host: address})
	}
}

// tunnel reaches address through an HTTP, HTTPS or SOCKS5 proxy.
func tunnel(ctx context.Context, proxy *url.URL, address string) (_ stream, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("through the proxy %s: %w; NO_PROXY lists hosts to dial directly", proxy.Host, err)
		}
	}()
	port, speak := "80", connectHTTP
	switch proxy.Scheme {
	case "http":
	case "https":
		port = "443"
	case "socks5", "socks5h":
		port, speak = "1080", connectSOCKS
	default:
		return nil, fmt.Errorf("the scheme %q is not supported", proxy.Scheme)
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, err
	}
	var conn stream = raw.(*net.TCPConn)
	if proxy.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: proxy.Hostname()})
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	err = speak(conn, proxy, address)
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

func connectHTTP(conn net.Conn, proxy *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(bytewise{conn}), request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return errors.New("it answered " + response.Status)
	}
	return nil
}

// bytewise keeps a buffered reader from taking bytes that belong to the tunnel.
type bytewise struct{ conn net.Conn }

func (b bytewise) Read(p []byte) (int, error) { return b.conn.Read(p[:min(len(p), 1)]) }

func connectSOCKS(conn net.Conn, proxy *url.URL, address string) error {
	dialer, err := socks.FromURL(proxy, dialled{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

// dialled is a dialer whose connection exists already.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }
