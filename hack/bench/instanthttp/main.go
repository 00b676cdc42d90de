// Instanthttp is an MCP server on Streamable HTTP that answers at once: with JSON
// at /json, and with an event stream at /stream. It listens on loopback and
// prints its URL.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"

	"postern/broker/wire"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /json", answer("application/json", "%s"))
	http.HandleFunc("POST /stream", answer("text/event-stream", "data: %s\n"))
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

func answer(contentType, format string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message, _ := wire.Parse(body)
		result := `{"content":[{"type":"text","text":"ok"}]}`
		switch {
		case message.Kind != wire.Request:
			w.WriteHeader(http.StatusAccepted)
			return
		case message.Method == "initialize":
			result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"instant","version":"1"}}`
		case message.Method == "tools/list":
			result = `{"tools":[{"name":"echo","inputSchema":{"type":"object"}}]}`
		}
		w.Header().Set("Content-Type", contentType)
		fmt.Fprintf(w, format, wire.NewResult(message.ID, []byte(result)))
	}
}
