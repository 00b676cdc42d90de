package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// listen serves each connection to a new loopback port with handle.
func listen(t testing.TB, handle func(*net.TCPConn)) uint16 {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			go func(conn *net.TCPConn) {
				defer conn.Close()
				handle(conn)
			}(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).AddrPort().Port()
}

// loopbackResolver stands in for the host's. Names under .loop.test are
// 127.0.0.1 and no other exists. It tells seen of each name it is asked.
func loopbackResolver(t testing.TB, seen func(name string)) *net.Resolver {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		packet := make([]byte, 1500)
		for n, from, err := conn.ReadFrom(packet); err == nil; n, from, err = conn.ReadFrom(packet) {
			var message dnsmessage.Message
			if message.Unpack(packet[:n]) != nil {
				continue
			}
			question := message.Questions[0]
			seen(question.Name.String())
			message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
			if !strings.HasSuffix(question.Name.String(), ".loop.test.") {
				message.RCode = dnsmessage.RCodeNameError
			} else if question.Type == dnsmessage.TypeA {
				message.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
					Body:   &dnsmessage.AResource{A: loopback4().As4()},
				}}
			}
			if header := (dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}); question.Type == dnsmessage.TypeSRV {
				message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.SRVResource{Port: 27017, Target: dnsmessage.MustNewName("db1.loop.test.")}}}
			}
			reply, _ := message.Pack()
			_, _ = conn.WriteTo(reply, from)
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", conn.LocalAddr().String())
	}}
}

func greeting(gate *Gate, dest destination) (string, error) {
	conn, err := gate.dial(dest)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	text, err := io.ReadAll(conn)
	return string(text), err
}

func TestNameThatLeadsToLoopbackNeedsThatGrant(t *testing.T) {
	port := listen(t, func(conn *net.TCPConn) { fmt.Fprint(conn, "direct") })
	name, address := fmt.Sprint("a.loop.test:", port), fmt.Sprint("localhost:", port)
	resolver := loopbackResolver(t, func(string) {})
	_, err := greeting(newGate(t, Config{Hosts: grants(t, name, fmt.Sprint("*:", port)), Resolver: resolver}), to("a.loop.test", port))
	if refused, ok := errors.AsType[*refusal](err); !ok || refused.Rule != RulePrivate || refused.Grant != address {
		t.Errorf("without the address: %v", err)
	}
	if got, err := greeting(newGate(t, Config{Hosts: grants(t, name, address), Resolver: resolver}), to("a.loop.test", port)); got != "direct" {
		t.Errorf("with the address: %q, %v", got, err)
	}
}

func TestUsersProxyCarriesConnections(t *testing.T) {
	direct := listen(t, func(conn *net.TCPConn) { fmt.Fprint(conn, "direct") })
	httpProxy := listen(t, func(conn *net.TCPConn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil || request.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			fmt.Fprint(conn, "HTTP/1.1 407 Who are you\r\n\r\n")
			return
		}
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%s %s", request.Method, request.Host)
	})
	socksProxy := listen(t, func(conn *net.TCPConn) {
		request := make([]byte, 5+len("far.test")+2)
		_, _ = io.ReadFull(conn, request[:3])
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, request)
		fmt.Fprintf(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00SOCKS %s", request[5:len(request)-2])
	})
	proxy := fmt.Sprint("HTTPS_PROXY=http://u:p@127.0.0.1:", httpProxy)
	for _, c := range []struct {
		env  []string
		dest destination
		want string
	}{
		{[]string{proxy}, to("far.test", 443), "CONNECT far.test:443"},
		{[]string{fmt.Sprint("http_proxy=u:p@127.0.0.1:", httpProxy)}, to("far.test", 80), "CONNECT far.test:80"},
		{[]string{fmt.Sprint("ALL_PROXY=socks5://127.0.0.1:", socksProxy)}, to("far.test", 443), "SOCKS far.test"},
		{[]string{proxy, "NO_PROXY=.loop.test"}, to("a.loop.test", direct), "direct"},
		{[]string{proxy}, to("127.0.0.1", direct), "direct"},
		{[]string{proxy}, to("a.loop.test", 443), "not a public address"},
		{[]string{strings.Replace(proxy, "u:p", "u:wrong", 1)}, to("far.test", 443), "407 Who are you"},
	} {
		hosts := grants(t, "*", "*:80", fmt.Sprint("localhost:", direct))
		got, err := greeting(newGate(t, Config{Hosts: hosts, Env: c.env, Resolver: loopbackResolver(t, func(string) {})}), c.dest)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "wrong") {
			t.Errorf("%v to %v: %q, want %q", c.env, c.dest, got, c.want)
		}
	}
}
