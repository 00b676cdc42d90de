//go:build unix

package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"postern/internal/testkit"
)

func (n *newcomer) writeSource(name, text string) {
	n.t.Helper()
	path := filepath.Join(n.home, "repo", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		n.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		n.t.Fatal(err)
	}
}

func TestTripwireInASession(t *testing.T) {
	const (
		open   = "return quarterlyRebate(tenant.Region, tenant.Plan) * loyaltyFactor(2031)"
		secret = "return haldenDiscount(norwickVolume) + mergerAdjustment(tenant.Signed, 17)"
		later  = "The board has approved the purchase of Halden for the spring of next year."
	)
	n := arrive(t)
	n.writeSource("pay.go", "package pay\n\nfunc Open() int {\n"+open+"\n}\n\nfunc Secret() int {\n"+secret+"\n}\n")
	n.says("index", "--out", "repo.index", "repo")
	root := regexp.MustCompile("[0-9a-f]{64}").FindString(n.says("select", "--index", "repo.index", "--anchor", "Open", "--receipt", "served.json"))
	s := n.serveTestServer("--index", "repo.index", "--served", "served.json")
	echo := func(text, want string) {
		t.Helper()
		s.call("echo", fmt.Sprintf(`{"text":%q}`, text), want)
	}
	echo(open, open)
	echo(secret, "pay.go:8-8")
	echo(base64.StdEncoding.EncodeToString([]byte(secret)), "pay.go:8-8")
	echo(secret[:35], secret[:35])
	echo(secret[35:], "pay.go:8-8")
	echo("hello", `"hello"`)

	n.writeSource("docs/board.md", later)
	time.Sleep(1100 * time.Millisecond) // the pause between looks for edits
	echo(later, "docs/board.md:1-1")
	s.finish()

	if verdict := n.verdict(); !strings.Contains(verdict, "VERIFIED") {
		t.Fatal(verdict)
	}
	log, _ := os.ReadFile(n.logs()[0])
	header, _, _ := strings.Cut(string(log), "\n")
	if root == "" || !strings.Contains(header, root) {
		t.Errorf("the served root %q is not in %s", root, header)
	}
	if strings.Count(string(log), "spangate.tripwire") != 4 || strings.Contains(string(log), "haldenDiscount") {
		t.Errorf("want four refusals and no text:\n%s", log)
	}
}

// installWithHelper gives the newcomer a folder with postern and, unless it is nil, a helper.
func (n *newcomer) installWithHelper(helper []byte) {
	n.t.Helper()
	program, err := os.ReadFile(n.postern)
	dir := testkit.TempDir(n.t)
	if n.postern = filepath.Join(dir, "postern"); err == nil {
		err = os.WriteFile(n.postern, program, 0o755)
	}
	if err == nil && helper != nil {
		err = os.WriteFile(filepath.Join(dir, "postern-symbols"), helper, 0o755)
	}
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Setenv("PATH", "/usr/bin:/bin")
}

func TestSelectWithAndWithoutTheHelper(t *testing.T) {
	testkit.Need(t, "cc")
	n := arrive(t)
	n.writeSource("shop.py", "def total():\n    return rate()\n\ndef rate():\n    return 1\n\ndef other():\n    pass\n")
	whole, err := os.ReadFile(testkit.Binary(t, "cmd/postern-symbols"))
	if err != nil {
		t.Fatal(err)
	}
	twinPath := filepath.Join(t.TempDir(), "twin")
	build := exec.Command("go", "build", "-o", twinPath, "../postern-symbols")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	twin, _ := os.ReadFile(twinPath)

	for _, step := range []struct {
		helper []byte
		want   string
	}{
		{nil, "postern-symbols is neither beside postern nor on PATH"},
		{twin, "built without a C compiler"},
		{whole, "shop.py:1-2  total\nshop.py:4-5  rate\npostern: 2 spans"},
	} {
		n.installWithHelper(step.helper)
		if step.helper == nil {
			n.says("index", "--out", "repo.index", "repo")
		}
		if got := n.says("select", "--index", "repo.index", "--anchor", "total"); !strings.Contains(got, step.want) {
			t.Errorf("got %q, want %q", got, step.want)
		}
	}
}
