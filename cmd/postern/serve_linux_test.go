package main

import (
	"strings"
	"testing"
)

func TestServeEndsAlthoughTheServerDoesNotRead(t *testing.T) {
	s := arrive(t).serve("--grace", "100ms", "--", "sleep", "600")
	if _, err := s.in.Write([]byte(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":"` + strings.Repeat("x", 2<<20) + "\"}}\n")); err != nil {
		t.Fatal(err)
	}
	s.in.Close()
	s.expect(`"id":1,"error"`)
	if status := s.finish(); status != 1 {
		t.Errorf("exit status %d\n%s", status, &s.stderr)
	}
}
