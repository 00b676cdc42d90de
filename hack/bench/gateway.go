package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

func init() { suites = append(suites, suite{"gateway", benchGateway}) }

// benchGateway has 64 clients, each with a session and a connection, call one
// server through the gateway and through a bare HTTP handler.
func benchGateway(l *lab) error {
	server, serverErr := l.build("hack/bench/instant")
	forwarder, forwarderErr := l.build("hack/bench/forwarder")
	_, gatewayErr := l.build("cmd/postern-gateway")
	policy, config := filepath.Join(l.dir, "scopes.json"), filepath.Join(l.dir, "servers.json")
	if err := errors.Join(serverErr, forwarderErr, gatewayErr,
		os.WriteFile(policy, []byte(`{"scopes": {"all": ["*/*"]}}`), 0o600),
		os.WriteFile(config, fmt.Appendf(nil, `{"mcpServers": {"s": {"command": %q}}}`, server), 0o600),
		succeed(l.postern, "gateway", "token", "--init")); err != nil {
		return err
	}
	token, err := exec.Command(l.postern, "gateway", "token", "--subject", "bench", "--scope", "all").Output()
	if err != nil {
		return err
	}
	var contenders []contender
	for _, w := range []wrapper{
		{"bare handler", []string{forwarder, server}},
		{"Postern", []string{l.postern, "gateway", "--local-issuer", "--bind", "127.0.0.1:0", "--policy", policy, "--config", config}},
	} {
		url, stop, err := listening(w.argv)
		if err != nil {
			return err
		}
		defer stop()
		clients := make([]*httpClient, 64)
		for i := range clients {
			clients[i] = &httpClient{url: url, token: string(bytes.TrimSpace(token))}
			if err := clients[i].post("initialize", []byte(`{"protocolVersion":"2025-11-25"}`)); err != nil {
				return err
			}
		}
		contenders = append(contenders, contender{w.name, func() (float64, error) { return callRate(clients) }})
	}
	return l.compare(row{figure: "Gateway, 64 clients", atLeast: 0.5, format: asRate}, contenders...)
}

func callRate(clients []*httpClient) (float64, error) {
	const each = 100
	params, start := toolCall("s__echo", []byte(`"hello"`)), time.Now()
	var group errgroup.Group
	for _, c := range clients {
		group.Go(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				err = c.post("tools/call", params)
			}
			return err
		})
	}
	err := group.Wait()
	return float64(each*len(clients)) / time.Since(start).Seconds(), err
}

// listening starts a program and returns the URL that it announces on stderr.
func listening(argv []string) (url string, stop func(), err error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return "", nil, err
	}
	stop = func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said += lines.Text() {
		if _, url, found := strings.Cut(lines.Text(), "listening on "); found {
			return url, stop, nil
		}
	}
	stop()
	return "", nil, fmt.Errorf("%s did not listen: %s", argv[0], said)
}

type httpClient struct {
	transport           http.Transport
	url, token, session string
	sent                int
}

func (c *httpClient) post(method string, params []byte) error {
	c.sent++
	body := `{"jsonrpc":"2.0","id":` + strconv.Itoa(c.sent) + `,"method":"` + method + `","params":` + string(params) + "}"
	request, err := http.NewRequest(http.MethodPost, c.url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + c.token}, "Mcp-Session-Id": {c.session}}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if c.session == "" {
		c.session = response.Header.Get("Mcp-Session-Id")
	}
	reply, err := io.ReadAll(response.Body)
	return errors.Join(err, checkReply(reply))
}
