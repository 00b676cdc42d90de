package egress

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/internal/testkit"
	"postern/isolate"
)

// confined is a real sandbox behind a gate whose host resolver is the test's.
type confined struct {
	*isolate.Process
	gate   *Gate
	output *os.File

	mu      sync.Mutex
	events  []Event
	lookups []string // that reached the host's resolver
}

func confine(t *testing.T, config Config, env []string, argv ...string) *confined {
	t.Helper()
	testkit.Need(t, argv[0])
	c, home := &confined{}, t.TempDir()
	config.Record = func(event Event) { c.events = append(c.events, event) }
	config.Resolver = loopbackResolver(t, func(name string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lookups = append(c.lookups, name)
	})
	c.gate = newGate(t, config)
	program, err := isolate.Resolve(argv, home, os.Environ())
	must(t, err)
	trust, files := Trust(env)
	program.Show = append(program.Show, files...)
	c.output, err = os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	c.Process, err = isolate.Start(isolate.Spec{
		Program: program, Home: home, Dir: home, Env: append(isolate.Environ(os.Environ(), nil), trust...),
		Mode: isolate.Required, Network: c.gate, Stdout: c.output, Stderr: c.output,
	})
	if err != nil && strings.Contains(err.Error(), "--isolate=required") {
		testkit.Missing(t, err.Error())
	}
	must(t, err)
	t.Cleanup(func() { _, _, _ = c.Kill(), c.Wait(), c.output.Close() })
	c.gate.Publish(c.Socket)
	return c
}

// finish waits for the command and the gate, and returns the output.
func (c *confined) finish(t *testing.T) string {
	t.Helper()
	_ = c.Wait() // The output tells.
	c.gate.Close()
	c.mu.Lock() // The lookups so far are the test's to read from here on.
	defer c.mu.Unlock()
	text, err := os.ReadFile(c.output.Name())
	must(t, err)
	return strings.TrimSpace(string(text))
}

func (c *confined) expect(t *testing.T, kind Kind, host string, port uint16) Event {
	t.Helper()
	i := slices.IndexFunc(c.events, func(e Event) bool { return e.Kind == kind && e.Host == host && e.Port == port })
	if i < 0 {
		t.Fatalf("no %s event for %s port %d in %+v", kind, host, port, c.events)
	}
	return c.events[i]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site serves "hello" over TLS for *.loop.test. It returns the variables that
// trust it, and a channel of the server names that it was greeted with.
func site(t *testing.T) (port uint16, env []string, greeted chan string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"*.loop.test"},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	path := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	greeted = make(chan string, 16)
	config := &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		greeted <- hello.ServerName
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
	}}
	port = listen(t, func(raw *net.TCPConn) {
		conn := tls.Server(raw, config)
		defer conn.Close()
		if _, err := conn.Read(make([]byte, 4096)); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello")
		}
	})
	return port, []string{"SSL_CERT_FILE=" + path, "CURL_CA_BUNDLE=" + path, "NODE_EXTRA_CA_CERTS=" + path}, greeted
}

func onPort(t *testing.T, port uint16, hosts ...string) Config {
	for i := range hosts {
		hosts[i] += fmt.Sprint(":", port)
	}
	return Config{Hosts: grants(t, hosts...)}
}

func TestUnmodifiedClientsReachAGrantedHost(t *testing.T) {
	for _, client := range [][]string{
		{"curl", "-sS"},
		{"node", "-e", "fetch(process.argv[1]).then(r => r.text()).then(console.log)"},
		{"python3", "-c", "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"},
	} {
		for _, grant := range []string{"api.loop.test", "*.loop.test", "*"} {
			t.Run(client[0]+" "+grant, func(t *testing.T) {
				port, env, _ := site(t)
				c := confine(t, onPort(t, port, grant, "127.0.0.1"), env, append(client, fmt.Sprint("https://api.loop.test:", port))...)
				if got := c.finish(t); got != "hello" {
					t.Fatal(got)
				}
				if event := c.expect(t, Connected, "api.loop.test", port); event.Sent == 0 || event.Received == 0 {
					t.Errorf("recorded %+v", event)
				}
			})
		}
	}
}

func TestUngrantedNameReachesNoResolver(t *testing.T) {
	c := confine(t, onPort(t, 443, "api.loop.test"), nil, "curl", "-sS", "https://secret.loop.test")
	if got := c.finish(t); !strings.Contains(got, "resolve") || len(c.lookups) > 0 {
		t.Errorf("curl said %q, and the host's resolver was asked %q", got, c.lookups)
	}
	c.expect(t, Refused, "secret.loop.test", 0)
}

func TestServiceRecordsOfGrantedNamesOnly(t *testing.T) {
	c := confine(t, onPort(t, 27017, "*.db.loop.test"), nil, "node", "-e", `
for (const name of ["_m._tcp.Db.lOOp.test", "_m._tcp.loop.test"]) dns.resolveSrv(name, (error, found) => error || console.log(found[0].name))`)
	if got := c.finish(t); got != "db1.loop.test" || !slices.Equal(c.lookups, []string{"_m._tcp.db.loop.test."}) {
		t.Errorf("node said %q, and the host's resolver was asked %q", got, c.lookups)
	}
	c.expect(t, LookedUp, "_m._tcp.db.loop.test", 0)
}

func TestManyGrants(t *testing.T) {
	port := listen(t, func(conn *net.TCPConn) { fmt.Fprint(conn, "hello") })
	config := onPort(t, port, "localhost")
	for i := range uint16(300) {
		config.Hosts = append(config.Hosts, Grant{Name: fmt.Sprintf("h%d.test", i), Port: 1000 + i%maxPorts/2})
	}
	if got := confine(t, config, nil, "bash", "-c", fmt.Sprint("cat </dev/tcp/localhost/", port)).finish(t); got != "hello" {
		t.Error(got)
	}
}

func TestOtherPortsAndAddressesAreRefusedAndRecorded(t *testing.T) {
	granted := listen(t, func(*net.TCPConn) {})
	other := listen(t, func(*net.TCPConn) { t.Error("an ungranted port of the host was reached") })
	c := confine(t, onPort(t, granted, "api.loop.test", "localhost"), nil, "bash", "-c",
		fmt.Sprintf("for to in api.loop.test/%d localhost/%[1]d 127.0.0.2/%[1]d; do (: </dev/tcp/$to) 2>/dev/null && echo $to; done", other))
	if got := c.finish(t); got != "" {
		t.Errorf("connected to %s", got)
	}
	for _, host := range []string{"api.loop.test", "localhost", "127.0.0.2"} {
		if event := c.expect(t, Refused, host, other); event.Grant != fmt.Sprint(host, ":", other) {
			t.Errorf("recorded %+v", event)
		}
	}
}

func TestUDPIsRefusedAndRecorded(t *testing.T) {
	c := confine(t, onPort(t, 443, "api.loop.test"), nil, "python3", "-c", `
from socket import *
def send(to, data=b"x", family=AF_INET):
    with socket(family, SOCK_DGRAM) as s: s.sendto(data, to)
# Neither an answer that comes too late nor a datagram to itself is a refusal.
send(("198.18.0.1", 53), b"\0\1\1\0\0\1" + bytes(6) + b"\3api\4loop\4test\0\0\1\0\1")
own = socket(AF_INET, SOCK_DGRAM)
own.bind(("127.0.0.1", 0))
send(own.getsockname())
send(("api.loop.test", 443))
send(("127.0.0.2", 9), bytes(60000))
try: send(("::1", 7), family=AF_INET6)
except OSError: send(("127.0.0.1", 7))`)
	if got := c.finish(t); got != "" || len(c.events) != 3 {
		t.Errorf("python said %q; recorded %+v", got, c.events)
	}
	for host, port := range map[string]uint16{"api.loop.test": 443, "127.0.0.2": 9, "localhost": 7} {
		if event := c.expect(t, Refused, host, port); event.Rule != RuleUDP || event.Grant != "" {
			t.Errorf("recorded %+v", event)
		}
	}
}

func TestStarDoesNotOpenTheHostsLoopback(t *testing.T) {
	port := listen(t, func(*net.TCPConn) { t.Error("the host's loopback was reached") })
	c := confine(t, onPort(t, port, "*"), nil, "curl", "-s", fmt.Sprint("http://localhost:", port), fmt.Sprint("http://a.loop.test:", port))
	c.finish(t)
	if c.expect(t, Refused, "localhost", port).Rule != RuleHost || c.expect(t, Refused, "a.loop.test", port).Rule != RulePrivate {
		t.Errorf("recorded %+v", c.events)
	}
}

func TestHelloForAnotherSiteNeverLeaves(t *testing.T) {
	port, env, greeted := site(t)
	c := confine(t, onPort(t, port, "api.loop.test", "127.0.0.1"), env,
		"curl", "-sS", "--connect-to", fmt.Sprint("::api.loop.test:", port), "https://other.loop.test")
	if got := c.finish(t); got == "hello" || len(greeted) > 0 {
		t.Errorf("curl said %q, and the site saw %d hellos", got, len(greeted))
	}
	if event := c.expect(t, Refused, "other.loop.test", port); event.Rule != RuleTLS {
		t.Errorf("recorded %+v", event)
	}
}

// As a database does, the server speaks first. Each side ends its half by itself.
func TestRawTCPKeepsEveryByteAndEachHalfClose(t *testing.T) {
	const size = 5 << 20
	port := listen(t, func(conn *net.TCPConn) {
		fmt.Fprint(conn, "ready")
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	})
	c := confine(t, onPort(t, port, "127.0.0.0/8"), nil, "python3", "-c", fmt.Sprintf(`
import os, socket
s, data = socket.create_connection(("127.0.0.1", %d)), b"Q" + os.urandom(%d - 1)
print(s.recv(5).decode())
s.sendall(data)
s.shutdown(socket.SHUT_WR)
print(s.makefile("rb").read() == data)`, port, size))
	if got := c.finish(t); got != "ready\nTrue" {
		t.Fatal(got)
	}
	if event := c.expect(t, Connected, "localhost", port); event.Sent != size || event.Received != size+5 {
		t.Errorf("recorded %+v", event)
	}
}

func TestLastWordsOfAShortProgramArrive(t *testing.T) {
	got := make(chan []byte, 1)
	port := listen(t, func(conn *net.TCPConn) {
		text, _ := io.ReadAll(conn)
		got <- text
	})
	c := confine(t, onPort(t, port, "localhost"), nil, "bash", "-c", fmt.Sprint("printf bye >/dev/tcp/localhost/", port))
	c.finish(t)
	if c.expect(t, Connected, "localhost", port); !bytes.Equal(<-got, []byte("bye")) {
		t.Error("they were cut")
	}
}

func TestPublishedPortIsReachedFromTheHost(t *testing.T) {
	spare, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	port := spare.Addr().(*net.TCPAddr).AddrPort().Port()
	if _, err := New(Config{Publish: []uint16{port}}); err == nil || !strings.Contains(err.Error(), strconv.Itoa(int(port))) {
		t.Errorf("publishing a port that is taken: %v", err)
	}
	spare.Close()
	c := confine(t, Config{Publish: []uint16{port}}, nil, "node", "-e", fmt.Sprintf(`
const server = http.createServer((q, r) => { r.setHeader("Connection", "close"); r.end(q.url); server.close() }).listen(%d, "localhost")`, port))
	var response *http.Response
	err = errors.New("not tried")
	for try := 0; err != nil && try < 600; try++ {
		time.Sleep(50 * time.Millisecond)
		response, err = http.Get(fmt.Sprintf("http://127.0.0.1:%d/callback", port))
	}
	must(t, err)
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "/callback" {
		t.Errorf("got %q", body)
	}
	c.finish(t)
	c.expect(t, Inbound, "localhost", port)
	if slices.ContainsFunc(c.events, func(e Event) bool { return e.Kind == Refused }) {
		t.Errorf("the gate's own knocks were recorded as refusals: %+v", c.events)
	}
}
