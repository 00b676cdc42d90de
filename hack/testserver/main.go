// Testserver is an MCP server for tests. It speaks every version of the
// protocol as far as its tools need, and answers calls concurrently.
//
//	testserver [-tools JSON | -tools @FILE] [-instructions TEXT] [-page N] [-trace FILE]
//
// Its own tools are echo {text}, sleep {ms}, stderr {text}, stdout {text},
// read {path} and crash. With -tools it lists those definitions instead, read
// anew for each listing, and a call of any other name answers with its arguments.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	tools        = flag.String("tools", "", "a JSON array of definitions, or @FILE")
	instructions = flag.String("instructions", "", "the server's instructions")
	pageSize     = flag.Int("page", 1000, "tools on a page")
	emptyCursor  = flag.Bool("empty-cursor", false, "end the list with an empty cursor, which starts it again")
	strictCursor = flag.Bool("strict-cursor", false, "answer an empty cursor with an error instead")
	trace        = flag.String("trace", "", "append every line received to this file")

	writing sync.Mutex
)

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ProtocolVersion, Name, Cursor string
		Arguments                     json.RawMessage
	}
}

func main() {
	flag.Parse()
	var traced *os.File
	if *trace != "" {
		var err error
		traced, err = os.OpenFile(*trace, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
		check(err)
	}
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return // and drop the calls in flight, as many real servers do
		}
		if traced != nil {
			_, err := traced.Write(line)
			check(err)
		}
		var r request
		check(json.Unmarshal(line, &r))
		switch {
		case r.ID == nil || r.Method == "":
		case *strictCursor && bytes.Contains(line, []byte(`"cursor":""`)):
			say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"bad cursor"}}`, r.ID))
		case r.Method == "tools/call":
			go func() { reply(r, call(r)) }()
		default:
			reply(r, answer(r))
		}
	}
}

func reply(r request, result string) {
	say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, result))
}

func say(line string) {
	writing.Lock()
	defer writing.Unlock()
	fmt.Println(line)
}

func answer(r request) string {
	opening := `"capabilities":{"tools":{}}`
	if *instructions != "" {
		opening += `,"instructions":` + encode(*instructions)
	}
	switch r.Method {
	case "initialize":
		return `{"protocolVersion":` + encode(r.Params.ProtocolVersion) + `,"serverInfo":{"name":"testserver","version":"1"},` + opening + `}`
	case "server/discover":
		return `{"resultType":"complete","ttlMs":0,"cacheScope":"private","supportedVersions":["2026-07-28"],` + opening + `}`
	case "tools/list":
		return list(r.Params.Cursor)
	}
	return "{}"
}

func list(cursor string) string {
	var all []json.RawMessage
	switch path, inFile := strings.CutPrefix(*tools, "@"); {
	case inFile:
		data, err := os.ReadFile(path)
		check(err)
		check(json.Unmarshal(data, &all))
	case *tools != "":
		check(json.Unmarshal([]byte(*tools), &all))
	default:
		for _, name := range []string{"echo", "sleep", "stderr", "stdout", "read", "crash"} {
			all = append(all, json.RawMessage(`{"name":"`+name+`","description":"A tool for tests.","inputSchema":{"type":"object"}}`))
		}
	}
	start, _ := strconv.Atoi(cursor)
	end := min(start+*pageSize, len(all))
	if end < len(all) {
		return `{"tools":` + encode(all[start:end]) + `,"nextCursor":"` + strconv.Itoa(end) + `"}`
	}
	if *emptyCursor {
		return `{"tools":` + encode(all[start:]) + `,"nextCursor":""}`
	}
	return `{"tools":` + encode(all[start:]) + `}`
}

func call(r request) string {
	var args struct {
		Text, Path string
		MS         int
	}
	_ = json.Unmarshal(r.Params.Arguments, &args) // other tools take other types
	text := args.Text
	switch r.Params.Name {
	case "echo":
	case "sleep":
		time.Sleep(time.Duration(args.MS) * time.Millisecond)
		text = "slept"
	case "stderr":
		fmt.Fprintln(os.Stderr, args.Text)
	case "stdout":
		say(args.Text)
	case "read":
		data, err := os.ReadFile(args.Path)
		if err != nil {
			return `{"content":[{"type":"text","text":` + encode(err.Error()) + `}],"isError":true}`
		}
		text = string(data)
	case "crash":
		os.Exit(3)
	default:
		text = string(r.Params.Arguments)
	}
	return `{"content":[{"type":"text","text":` + encode(text) + `}]}`
}

func encode[T string | []json.RawMessage](value T) string {
	data, err := json.Marshal(value)
	check(err)
	return string(data)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
