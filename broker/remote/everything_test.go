package remote

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"postern/broker/wire"
	"postern/internal/testkit"
)

// The reference server listens on every address. This keeps it to a free port
// on loopback, and prints the port.
const onLoopback = `import net from "node:net"; const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () { return listen.call(this, 0, "127.0.0.1", () => process.stdout.write("\nport " + this.address().port + "\n")) }`

func startEverything(t *testing.T, transport string) string {
	modules := testkit.NPM(t, "@modelcontextprotocol/server-everything@2026.8.31")
	script := filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js")
	server := exec.CommandContext(t.Context(), "node", "--import", "data:text/javascript,"+onLoopback, script, transport)
	server.Env = []string{}
	stdout, err := server.StdoutPipe()
	if err != nil || server.Start() != nil {
		t.Fatal("cannot start node")
	}
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, found := strings.CutPrefix(lines.Text(), "port "); found {
			return "http://localhost:" + port
		}
	}
	t.Fatal("the server did not listen")
	return ""
}

// await skips frames until one holds text.
func (p *peer) await(text string) string {
	p.t.Helper()
	for {
		if line := p.expect(); strings.Contains(line, text) {
			return line
		}
	}
}

func TestEverythingServer(t *testing.T) {
	for transport, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			p := dial(t, Config{URL: startEverything(t, transport) + path})
			p.say(strings.Replace(initialize, `"capabilities":{}`, `"capabilities":{"sampling":{}}`, 1), initialized, toolCall(1))
			p.await("Echo: hi")

			p.say(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"trigger-long-running-operation",` +
				`"arguments":{"duration":0.2,"steps":2},"_meta":{"progressToken":"p"}}}`)
			p.await("notifications/progress")
			p.await("operation completed")

			p.say(`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"trigger-sampling-request","arguments":{"prompt":"hi"}}}`)
			id := wire.Get([]byte(p.await("sampling/createMessage")), "id")
			p.say(`{"jsonrpc":"2.0","id":` + string(id) + `,"result":{"role":"assistant","model":"m","content":{"type":"text","text":"sampled"}}}`)
			p.await("sampled")
		})
	}
}
