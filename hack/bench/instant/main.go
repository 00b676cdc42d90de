// Instant is an MCP server that answers at once, so that a benchmark times
// only what stands in front of it. It does not parse: it expects "id" and
// "method" near the start of a request, without spaces.
//
//	instant [TOOLS]
//
// The tool "echo" answers "ok", and each tool named after a kind of payload
// answers with 1 MiB of it. TOOLS more are listed beside those.
package main

import (
	"bufio"
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"

	"postern/hack/bench/payload"
)

func main() {
	in, out := bufio.NewReaderSize(os.Stdin, 4<<20), bufio.NewWriterSize(os.Stdout, 64<<10)
	large := map[string]func() []byte{}
	for _, kind := range payload.Kinds {
		large[kind] = sync.OnceValue(func() []byte { return payload.Result(kind, 1<<20) })
	}
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return
		}
		head := line[:min(len(line), 200)]
		if id := member(head, `"id":`); id != nil {
			result := []byte(`{"content":[{"type":"text","text":"ok"}]}`)
			switch string(member(head, `"method":`)) {
			case `"initialize"`:
				result = []byte(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"instant","version":"1"}}`)
			case `"tools/list"`:
				result = tools()
			default:
				if build := large[string(bytes.Trim(member(head, `"name":`), `"`))]; build != nil {
					result = build()
				}
			}
			for _, part := range [][]byte{[]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}\n")} {
				_, _ = out.Write(part) // Flush reports it
			}
		}
		if in.Buffered() == 0 && out.Flush() != nil {
			return
		}
	}
}

func member(head []byte, key string) []byte {
	_, rest, _ := bytes.Cut(head, []byte(key))
	if end := bytes.IndexAny(rest, ",}"); end >= 0 {
		return rest[:end]
	}
	return nil
}

func tools() []byte {
	names := append([]string{"echo"}, payload.Kinds...)
	if len(os.Args) > 1 {
		more, _ := strconv.Atoi(os.Args[1])
		for i := range more {
			names = append(names, "tool_"+strconv.Itoa(i))
		}
	}
	for i, name := range names {
		names[i] = `{"name":"` + name + `","description":"Looks up the given text and returns what it finds, with its source and date.",` +
			`"inputSchema":{"type":"object","properties":{"text":{"type":"string","description":"What to look up."}}}}`
	}
	return []byte(`{"tools":[` + strings.Join(names, ",") + `]}`)
}
