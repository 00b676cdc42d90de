package report

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"postern/audit"
	"postern/audit/internal/logtest"
	"postern/internal/testkit"
)

func page(t *testing.T, home *logtest.Home) string {
	summary := NewSummary()
	read(t, home, Filter{}, summary)
	return string(Page(summary, logtest.Must(audit.Verify(audit.Scope{Path: home.Dir, Trust: home.Trust()})), home.Keys(), time.Now()))
}

// sections returns the words of each section of a page, and fails on any
// element or attribute that could run or load something.
func sections(t *testing.T, page string) map[string]string {
	words := map[string]string{}
	for node := range logtest.Must(html.Parse(strings.NewReader(page))).Descendants() {
		if node.Type == html.ElementNode && slices.Contains(strings.Fields("script img link iframe a object form"), node.Data) {
			t.Errorf("the page has a <%s>", node.Data)
		}
		for _, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Key, "on") || attribute.Key == "src" || attribute.Key == "href" {
				t.Errorf("the page has an attribute %s", attribute.Key)
			}
		}
		for above := range node.Ancestors() {
			if node.Type == html.TextNode && (above.Data == "section" || above.Data == "title") {
				name := append(above.Attr, html.Attribute{Val: "title"})[0].Val
				words[name] = join(" ", words[name], strings.TrimSpace(node.Data))
			}
		}
	}
	return words
}

func TestPageInABrowser(t *testing.T) {
	chromium := testkit.Need(t, "chromium")
	home, _ := twoSessions(t)
	hostileSession(t, home)
	dir := t.TempDir()
	// Without its policy, so that it is the escaping that is tested.
	path := filepath.Join(dir, "report.html")
	logtest.Check(t, os.WriteFile(path, []byte(strings.Replace(page(t, home), "Content-Security-Policy", "Off", 1)), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+filepath.Join(dir, "profile"), "--dump-dom", "file://"+path).Output()
	logtest.Check(t, err)

	got := sections(t, string(dom))
	for section, want := range map[string]string{
		"title": "Postern report", "verification": "VERIFIED 3 logs", "timeline": "The tallest bar is",
		"tools": "files search 1 1 1s 1s", "refusals": "files delete default 1", "hosts": "web example.com:443 1 10 B 0 B",
		"sessions": "sandbox full", "activity": `\x1b[2J\u202e\n! </td><script>`,
	} {
		if !strings.Contains(got[section], want) {
			t.Errorf("%s lacks %q: %s", section, want, got[section])
		}
	}
}

func TestPageOfAChangedLog(t *testing.T) {
	home, first := twoSessions(t)
	hostileSession(t, home)
	logtest.Edit(t, first, `"delete"`, `"list"`)
	got := sections(t, page(t, home))
	if !strings.HasPrefix(got["verification"], "FAILED") || !strings.Contains(got["refusals"], "unverified list") || strings.Contains(got["hosts"], "unverified") {
		t.Fatalf("%q", got)
	}
}
