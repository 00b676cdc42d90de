package mcpserver

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/server"
)

// ServeStdio answers requests until they or ctx end. limit bounds a request.
func ServeStdio(ctx context.Context, in io.Reader, out io.Writer, tools *server.MCPServer, limit int64) error {
	if err := server.NewStdioServer(tools).Listen(ctx, &shortLines{source: in, limit: limit}, out); ctx.Err() == nil {
		return err
	}
	return nil
}

// shortLines fails at a line that passes the limit. mcp-go would hold one of any length.
type shortLines struct {
	source        io.Reader
	limit, length int64
}

func (r *shortLines) Read(into []byte) (int, error) {
	if r.length > r.limit {
		return 0, fmt.Errorf("a request is longer than %d bytes; send less evidence, or raise --max-bytes", r.limit)
	}
	n, err := r.source.Read(into)
	if last := bytes.LastIndexByte(into[:n], '\n'); last >= 0 {
		r.length = int64(n - last - 1)
	} else {
		r.length += int64(n)
	}
	return n, err
}
