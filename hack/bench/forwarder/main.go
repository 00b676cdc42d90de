// Forwarder is the gateway's floor: a bare HTTP handler that passes each body
// to one stdio server and returns the reply. It checks and records nothing,
// and relies on the server answering in order.
//
//	forwarder CMD…
package main

import (
	"bufio"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
)

func main() {
	server := exec.Command(os.Args[1], os.Args[2:]...)
	in, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(inErr, outErr, listenErr, server.Start()); err != nil {
		log.Fatal(err)
	}
	waiting := make(chan chan []byte, 1024)
	go func() {
		for replies := bufio.NewReader(out); ; {
			reply, err := replies.ReadBytes('\n')
			if err != nil {
				log.Fatal(err)
			}
			<-waiting <- reply
		}
	}()
	var sending sync.Mutex
	log.Printf("listening on http://%s/mcp", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the benchmark checks the reply
		reply := make(chan []byte, 1)
		sending.Lock()
		waiting <- reply
		_, _ = in.Write(append(body, '\n'))
		sending.Unlock()
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(<-reply)
	})))
}
