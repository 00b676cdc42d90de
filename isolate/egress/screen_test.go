package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"
)

// helloFor returns the first record of a real client's handshake.
func helloFor(t testing.TB, name string) []byte {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, &tls.Config{ServerName: name}).Handshake() }()
	record := make([]byte, 1<<14)
	n, err := server.Read(record)
	if err != nil {
		t.Fatal(err)
	}
	return record[:n]
}

// inRecords splits the content of a record over records of size bytes.
func inRecords(record []byte, size int) []byte {
	var out []byte
	for part := range slices.Chunk(record[5:], size) {
		out = append(append(out, 22, 3, 1, byte(len(part)>>8), byte(len(part))), part...)
	}
	return out
}

// through returns what a server gets of a stream when only good.test is granted.
func through(stream io.Reader, port uint16) ([]byte, error) {
	var got bytes.Buffer
	_, err := screen(&got, stream, port, func(name string) *refusal {
		if name == "good.test" {
			return nil
		}
		return &refusal{}
	})
	if err == nil || errors.Is(err, io.EOF) {
		_, err = got.ReadFrom(stream)
	}
	return got.Bytes(), err
}

func TestHelloIsJudgedHoweverItIsCut(t *testing.T) {
	const ssl, gss, alert = "\x00\x00\x00\x08\x04\xd2\x16\x2f", "\x00\x00\x00\x08\x04\xd2\x16\x30", "\x15\x03\x01\x00\x02\x01\x5a"
	for shape, cut := range map[string]func([]byte) []byte{
		"whole":          func(hello []byte) []byte { return hello },
		"tiny records":   func(hello []byte) []byte { return inRecords(hello, 3) },
		"after an alert": func(hello []byte) []byte { return append([]byte(alert), hello...) },
		"odd version":    func(hello []byte) []byte { return slices.Concat([]byte{22, 2, 0}, hello[3:]) },
		"postgres":       func(hello []byte) []byte { return append([]byte(ssl), hello...) },
		"postgres, gss":  func(hello []byte) []byte { return append([]byte(gss+ssl), hello...) },
	} {
		for _, port := range []uint16{443, 8443} {
			for _, deliver := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader} {
				good := append(cut(helloFor(t, "good.test")), "and the rest"...)
				if got, err := through(deliver(bytes.NewReader(good)), port); err != nil || !bytes.Equal(got, good) {
					t.Errorf("%s, port %d: a granted hello was changed or refused: %v", shape, port, err)
				}
				got, err := through(deliver(bytes.NewReader(cut(helloFor(t, "evil.test")))), port)
				if err == nil || len(got) > len(gss+ssl)+5 {
					t.Errorf("%s, port %d: %d bytes of another name's hello went out: %v", shape, port, len(got), err)
				}
			}
		}
	}
}

func TestEndlessHelloIsNotHeld(t *testing.T) {
	stream := bytes.NewReader(inRecords(append([]byte{22, 3, 1, 0, 0, 1, 0, 0xff, 0xff}, make([]byte, 0xffff)...), 1))
	if _, err := through(stream, 443); !errors.Is(err, errNoHello) || stream.Size()-int64(stream.Len()) > 2*maxHello {
		t.Errorf("read all but %d of %d bytes: %v", stream.Len(), stream.Size(), err)
	}
}

func TestOtherProtocolsPassUnchanged(t *testing.T) {
	for _, stream := range []string{
		"", "\x00", "\x16", "GET / HTTP/1.1\r\n\r\n", "*1\r\n$4\r\nPING\r\n",
		"\x00\x00\x00\x29\x00\x03\x00\x00user\x00", // PostgreSQL without TLS
		"\x16\x01\x00\x01\x8d\xa2\x0a\x00",         // MySQL, a login of 0x116 bytes
		"\x16\x03\x00\x00\x01\x00\x00\x00",         // MongoDB, a message of 0x316 bytes
	} {
		if got, err := through(bytes.NewReader([]byte(stream)), 5432); err != nil || string(got) != stream {
			t.Errorf("%q became %q, %v", stream, got, err)
		}
	}
}

func FuzzScreenForwardsAPrefix(f *testing.F) {
	f.Add(helloFor(f, "good.test"))
	f.Add(inRecords(helloFor(f, "evil.test"), 100))
	f.Fuzz(func(t *testing.T, stream []byte) {
		got, err := through(iotest.HalfReader(bytes.NewReader(stream)), 443)
		if !bytes.HasPrefix(stream, got) || err == nil && len(got) != len(stream) {
			t.Fatalf("forwarded %q, %v", got, err)
		}
		if name, ok := serverName(bytes.NewReader(got)); ok && name != "good.test" {
			t.Fatalf("the server was greeted as %q", name)
		}
	})
}
