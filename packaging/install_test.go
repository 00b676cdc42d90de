//go:build unix

package packaging

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestInstallScriptChecksTheChecksum(t *testing.T) {
	const script = `set -e; install=$PWD/install.sh; cd "$1"; name=postern_1.0.0_$2
		mkdir -p $name/bin $name/man; printf '#!/bin/sh\necho stand-in' > $name/bin/postern; touch $name/man/postern.1.gz
		tar -czf $name.tar.gz $name; shasum -a 256 $name.tar.gz > SHA256SUMS
		PREFIX=$PWD/good sh "$install" .
		printf x >> $name.tar.gz
		if PREFIX=$PWD/bad sh "$install" . || [ -e bad ]; then exit 1; fi`
	out, err := exec.Command("sh", "-c", script, "sh", t.TempDir(), runtime.GOOS+"_"+runtime.GOARCH).CombinedOutput()
	if text := string(out); err != nil || !strings.Contains(text, "Installed stand-in") || !strings.Contains(text, "does not match its checksum") {
		t.Errorf("%v\n%s", err, out)
	}
}
