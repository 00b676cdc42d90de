package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// A stand-in for the helper reports, as a symbol's name, whether it can read the repository.
func TestSymbolsHelperIsSandboxed(t *testing.T) {
	n := arrive(t)
	n.writeSource("a.py", "x = 1\n")
	n.installWithHelper(fmt.Appendf(nil, `#!/bin/sh
name=confined
if read -r line <'%s'; then name=free; fi
echo '{"postern_symbols":1}'
while read -r request; do echo '{"symbols":[{"name":"'$name'","start":1,"end":99},{"name":"bad","start":0,"end":-1}]}'; done
`, filepath.Join(n.home, "repo", "a.py")))
	n.says("index", "--out", "repo.index", "repo")
	if got := n.says("select", "--index", "repo.index", "--anchor", "a.py:1"); !strings.HasPrefix(got, "a.py:1-1  confined\n") {
		t.Errorf("got %q", got)
	}
}
