package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

var errNoHello = errors.New("it starts like TLS, but with no readable ClientHello")

// maxHello bounds what each connection can make the gate hold. Real ones take 2 KiB.
const maxHello = 32 << 10

// screen forwards the start of what a client sends. If that opens a TLS
// handshake, the ClientHello goes on only when check accepts its server name.
// It returns the number of bytes forwarded once the rest needs no look.
//
// Nothing else is held back, so protocols in which the server speaks first, or
// the client sends a single byte, lose no time.
func screen(server io.Writer, client io.Reader, port uint16, check func(serverName string) *refusal) (int64, error) {
	var seen []byte // all that was read
	start, sent := 0, 0
	forward := func(end int) error {
		n, err := server.Write(seen[sent:end])
		sent += n
		return err
	}
	for buffer := make([]byte, 2048); ; {
		switch classify(seen[start:], port) {
		case postgresPrelude:
			if start += postgresPreludeSize; start > 2*postgresPreludeSize {
				return int64(sent), errNoHello // No client asks more than twice.
			}
			continue
		case handshake:
			var more bytes.Buffer
			name, ok := serverName(io.MultiReader(bytes.NewReader(seen[start:]), io.TeeReader(io.LimitReader(client, maxHello), &more)))
			if !ok {
				return int64(sent), errNoHello
			}
			if refused := check(name); refused != nil {
				return int64(sent), refused
			}
			seen = append(seen, more.Bytes()...)
			fallthrough
		case other:
			err := forward(len(seen))
			return int64(sent), err
		}
		if sent < len(seen) {
			if err := forward(len(seen)); err != nil {
				return int64(sent), err
			}
		}
		n, err := client.Read(buffer)
		if n == 0 && err != nil {
			return int64(sent), err
		}
		seen = append(seen, buffer[:n]...)
	}
}

// opening is what the first bytes of a stream turn out to be.
type opening int

const (
	undecided opening = iota
	other
	handshake
	postgresPrelude // a request for TLS or GSSAPI, after which the stream starts anew
)

const postgresPreludeSize = 8

func classify(head []byte, port uint16) opening {
	const (
		prelude                         = "\x00\x00\x00\x08\x04\xd2\x16" // length 8, and all but the last byte of the code
		firstRecordType, lastRecordType = 20, 24
		handshakeRecord, clientHello    = 22, 1
	)
	if shared := min(len(head), len(prelude)); string(head[:shared]) == prelude[:shared] {
		if len(head) < postgresPreludeSize {
			return undecided
		}
		return postgresPrelude
	}
	// Any type of record counts, since servers skip some before the hello. Away
	// from port 443 the version must fit too: MySQL and MongoDB open with a
	// little-endian length, whose first byte can be anything.
	switch {
	case head[0] < firstRecordType || head[0] > lastRecordType:
		return other
	case port == DefaultPort:
		return handshake
	case len(head) < 6:
		return undecided
	case head[1] == 3 && head[2] != 0, head[0] == handshakeRecord && head[1] < 0x10 && head[5] == clientHello:
		return handshake
	}
	return other
}

// serverName has crypto/tls read a ClientHello, over however many records,
// and stops it before it answers.
func serverName(client io.Reader) (name string, ok bool) {
	_ = tls.Server(listening{reader: client}, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name, ok = hello.ServerName, true
			return nil, io.EOF
		},
	}).Handshake()
	return name, ok
}

// listening is as much of a connection as a handshake uses, and says nothing.
type listening struct {
	net.Conn
	reader io.Reader
}

func (l listening) Read(p []byte) (int, error) { return l.reader.Read(p) }
func (listening) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
