package isolate

import (
	"fmt"
	"path/filepath"
)

const mostNotices = 100

func (g *guard) reportCode(path string) {
	g.report(Notice{NoticeCodeFile, path, path + " was created or changed where the sandbox can write, and other programs take orders from it; check it before you work there"})
}

// reportAssembledRepository reports a config or hooks that were written before
// their folder became a bare repository, when they still looked harmless.
func (g *guard) reportAssembledRepository(dir string) {
	if filepath.Base(dir) == ".git" || g.enclosing(dir).kind != mountWrite || !isGitFolder(dir) {
		return
	}
	for _, name := range gitControls {
		if path := filepath.Join(dir, name); !g.known[path] && exists(path) {
			g.reportCode(path)
		}
	}
}

func (g *guard) reportExposed(path string) {
	g.report(Notice{NoticeUnguarded, path, path + " was replaced from outside, and lay open to the sandbox until it was hidden again; " +
		"to rule that out, grant its folder read-only, or grant only the folders beside it"})
}

func (g *guard) warnWide(path string) {
	grant := g.enclosing(path).path
	g.report(Notice{NoticeUnguarded, grant, grant + " is too large to guard all at once: MCP configs and git hooks deep inside it " +
		"are protected late, and new ones there may go unnoticed; a narrower grant avoids this"})
}

// report sends a notice once for each path.
func (g *guard) report(n Notice) {
	if g.reported[n.Path] || len(g.reported) > mostNotices {
		return
	}
	if g.reported[n.Path] = true; len(g.reported) > mostNotices {
		n = Notice{NoticeUnguarded, "", fmt.Sprintf("more than %d files in the grants need a look; no more are reported", mostNotices)}
	}
	g.notify(n)
}
