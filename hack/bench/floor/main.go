// Floor is the least that a wrapper can do: it copies bytes both ways between
// its stdio and a server's.
//
//	floor relay CMD…
//	floor durable FILE CMD…
//
// The durable floor also signs, writes and syncs one line before it forwards
// each read that ends a request.
package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"io"
	"log"
	"os"
	"os/exec"
)

func main() {
	argv, record := os.Args[2:], func() {}
	if os.Args[1] == "durable" {
		argv, record = argv[1:], recorder(argv[0])
	}
	server := exec.Command(argv[0], argv[1:]...)
	in, err := server.StdinPipe()
	check(err)
	out, err := server.StdoutPipe()
	check(err)
	check(server.Start())
	go func() {
		relay(in, os.Stdin, record)
		in.Close()
	}()
	relay(os.Stdout, out, func() {})
	check(server.Wait())
}

func relay(to io.Writer, from io.Reader, record func()) {
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		if bytes.IndexByte(buf[:n], '\n') >= 0 {
			record()
		}
		_, err = to.Write(buf[:n])
		check(err)
	}
}

func recorder(path string) func() {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(err)
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	line := bytes.Repeat([]byte("x"), 128)
	return func() {
		signed := append(hex.AppendEncode(line[:128], ed25519.Sign(key, line[:128])), '\n')
		_, err := file.Write(signed)
		check(err)
		check(datasync(file))
		line = signed
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
