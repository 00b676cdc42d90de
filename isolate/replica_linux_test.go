package isolate_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"postern/internal/testkit"
	"postern/isolate"
)

// save replaces a file as careful programs do.
func (w *world) save(name, temporary, content string) {
	w.write(temporary, content)
	w.check(os.Rename(w.path(temporary), w.path(name)))
}

func (w *world) comesToPrint(shell session, line, want string) {
	w.Helper()
	w.eventually(line+" prints "+want, func() bool { return shell.ask("echo $({ "+line+"; } 2>/dev/null)") == want })
}

// stopInit holds up the sandbox that the test has started, and any spare init of an earlier test.
func (w *world) stopInit() (resume func()) {
	lists, err := filepath.Glob("/proc/self/task/*/children")
	w.check(err)
	var children []string
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(text))...)
	}
	if len(children) == 0 {
		testkit.Missing(w, "the list of a process's children")
	}
	signal := func(s syscall.Signal) (err error) {
		for _, child := range children {
			pid, parseErr := strconv.Atoi(child)
			w.check(parseErr)
			err = errors.Join(err, syscall.Kill(pid, s))
		}
		return err
	}
	resume = func() { _ = signal(syscall.SIGCONT) }
	w.Cleanup(resume)
	w.check(signal(syscall.SIGSTOP))
	return resume
}

func TestReplacedSecretIsNeverReadable(t *testing.T) {
	for name, c := range map[string]struct {
		secret      string
		read, write []string
	}{
		"home":             {secret: "home/.claude.json", read: []string{"home"}},
		"project":          {secret: "home/code/app/.mcp.json", read: []string{"home"}},
		"read-only folder": {secret: "home/.claude/.credentials.json", write: []string{"home"}},
		"program":          {secret: "work/src/.env"},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, []host{full, fullBare}, func(w *world) {
				dir := c.secret[:strings.LastIndexByte(c.secret, '/')]
				w.create(c.secret)
				w.write("work/src/run.sh", `echo ready; until test -e "$1/done.txt"; do
					for f in "$1"/* "$1"/.[!.]*; do test -f "$f" && read -r line <"$f"; case $line in secret*) echo "$f"; exit;; esac; done
				done 2>/dev/null; echo unseen`)
				w.spec.Read, w.spec.Write = w.paths(c.read...), w.paths(c.write...)
				reader := w.start("sh", "src/run.sh", w.path(dir))
				_, _ = reader.out.ReadString('\n')
				for i := range 300 {
					w.save(c.secret, []string{c.secret + ".tmp.", dir + "/sed", dir + "/.tmp"}[i%3]+fmt.Sprint(i), "secret\n")
				}
				w.create(dir + "/done.txt")
				if got, _ := reader.out.ReadString('\n'); got != "unseen\n" {
					w.Errorf("the command read %s", got)
				}
				if names := w.noticed(isolate.NoticeUnguarded); names != nil {
					w.Errorf("unguarded: %q", names)
				}
			})
		})
	}
}

func TestFolderWithASecretFollowsTheHost(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("work/.mcp.json", "work/Makefile", "work/app/.mcp.json", "work/app/main.go", "work/gone/file", "work/out/kept")
		w.spec.Read, w.spec.Write = w.paths("work"), w.paths("work/out")
		shell := w.start("sh")
		w.comesToPrint(shell, "touch new || touch out/new && ls out", "kept new")

		w.write("work/notes.txt", "edited")
		w.save("work/Makefile", "work/.tmp1", "replaced")
		w.write("work/new.txt", "created")
		w.write("work/.env", "settled")
		w.link("work/link.txt", "new.txt")
		w.check(os.RemoveAll(w.path("work/gone")))
		w.check(os.Rename(w.path("work/app"), w.path("work/moved")))
		w.write("work/moved/later.go", "inside")
		w.write("work/fresh/file", "fresh")
		for file, want := range map[string]string{
			"notes.txt": "edited", "Makefile": "replaced", "link.txt": "created", ".env": "settled",
			"moved/later.go": "inside", "fresh/file": "fresh", "moved/.mcp.json": "",
		} {
			w.comesToPrint(shell, "cat "+file, want)
		}
		w.comesToPrint(shell, "ls", "Makefile fresh link.txt moved new.txt notes.txt out")
		if names := w.noticed(isolate.NoticeUnguarded); names != nil {
			w.Errorf("unguarded: %q", names)
		}
	})
}

func TestFolderThatLeavesKeepsItsCovers(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("work/.mcp.json", "work/app/.ssh/key", "work/app/main.go")
		w.spec.Read = w.paths("work")
		shell := w.start("sh")
		w.comesToPrint(shell, "ls", "app notes.txt")
		shell.ask("cd app; echo")
		w.check(os.Rename(w.path("work/app"), w.path("elsewhere")))
		w.comesToPrint(shell, "ls "+w.path("work"), "notes.txt")
		if got := shell.ask("echo $(cat .ssh/key ../*/.mcp.json 2>/dev/null; ls -A /dev/.replicas)"); got != "" {
			w.Errorf("it found %q", got)
		}
	})
}

func TestReplicaCatchesUpAfterLostEvents(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("work/.mcp.json", "work/old.txt", "work/busy/a")
		w.spec.Read = w.paths("work")
		shell := w.start("sh")
		resume := w.loseEvents("work/busy")
		w.check(os.Rename(w.path("work/old.txt"), w.path("work/new.txt")))
		w.save("work/.mcp.json", "work/.tmp", marker)
		resume()
		w.comesToPrint(shell, "ls; cat .mcp.json", "busy new.txt notes.txt")
	})
}

func TestCopiesOfASecretAreHidden(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		copies := []string{"work/.mcp.json.bak", "work/.mcp.json~", "work/#.mcp.json#", "work/.vscode/.mcp.json.swp", "work/.vscode/mcp.json2841967305"}
		w.create(append(copies, "work/.mcp.json", "work/.vscode/mcp.json", "work/.mcp.json.example", "work/mcp.json", "work/.mcp.jsonl")...)
		for _, grants := range []*[]string{&w.spec.Read, &w.spec.Write} {
			*grants = w.paths("work")
			for _, name := range copies {
				w.cannot("read", w.path(name))
			}
			w.can("read", ".mcp.json.example")
			w.can("read", "mcp.json")
			w.can("read", ".mcp.jsonl")
		}
		w.spec.Read = w.paths(copies[0])
		w.can("read", w.path(copies[0]))
	})
}

func TestSecretReplacedInAWritableFolderIsReported(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("work/.mcp.json")
		w.spec.Write = w.paths("work")
		shell := w.start("sh")
		w.save("work/.mcp.json", "work/saved", marker)
		w.comesToPrint(shell, "cat .mcp.json", "")
		_, _ = shell.Kill(), shell.Wait()
		if names := w.noticed(isolate.NoticeUnguarded); !slices.Equal(names, []string{"work/.mcp.json"}) {
			w.Errorf("reported %q", names)
		}
	})
}

func TestGitFindsItsRepositoryAboveAReplica(t *testing.T) {
	testkit.Need(t, "git")
	on(t, []host{full}, func(w *world) {
		w.create("work/.mcp.json", "work/src/file")
		w.spec.Write = w.paths("work")
		w.prints("", "git", "init", "-q", "-b", "main")
		w.spec.Read, w.spec.Write = w.spec.Write, nil
		w.prints(w.path("work"), "git", "-C", "src", "rev-parse", "--show-toplevel")
	})
}

// loseEvents makes more changes in a folder than the kernel queues, which is 16,384.
func (w *world) loseEvents(dir string) (resume func()) {
	resume = w.stopInit()
	for range 10_000 {
		w.check(os.Link(w.path(dir+"/a"), w.path(dir+"/b")))
		w.check(os.Remove(w.path(dir + "/b")))
	}
	return resume
}

func TestReplicaInAReplicaKeepsItsCovers(t *testing.T) {
	for name, upset := range map[string]func(w *world) (app string){
		"lost events": func(w *world) string { w.loseEvents("work/busy")(); return "work/app" },
		"rename": func(w *world) string {
			w.check(os.Rename(w.path("work/app"), w.path("work/moved")))
			return "work/moved"
		},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, []host{full}, func(w *world) {
				w.create("work/.mcp.json", "work/busy/a", "work/app/.mcp.json", "work/app/sub/.ssh/key")
				w.spec.Read = w.paths("work")
				shell := w.start("sh")
				shell.ask("cd app/sub; echo")
				app := upset(w)
				w.write("work/later.txt", "later")
				w.comesToPrint(shell, "cat "+w.path("work/later.txt"), "later")
				if got := shell.ask("echo $(cat .ssh/key 2>/dev/null)"); got != "" {
					w.Errorf("it read %q", got)
				}
				w.comesToPrint(shell, "stat -c %d "+w.path("work")+" "+w.path(app)+" | uniq | wc -l", "1") // both are replicas
				w.check(os.Remove(w.path(app + "/.mcp.json")))
				w.comesToPrint(shell, "ls -A "+w.path(app), "sub")
				w.create(app + "/.mcp.json")
				w.write(app+"/new.txt", "new")
				w.comesToPrint(shell, "cat "+w.path(app+"/.mcp.json")+" "+w.path(app+"/new.txt"), "new")
				if names := w.noticed(isolate.NoticeUnguarded); names != nil {
					w.Errorf("unguarded: %q", names)
				}
			})
		})
	}
}

func TestLaterSecretStaysHiddenUnderANewName(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("home/.netrc")
		w.spec.Read = w.paths("home")
		shell := w.start("sh")
		shell.ask("cd " + w.path("home") + "; echo")
		w.save("home/.netrc", "home/.tmp", marker)
		w.create("home/.aws/credentials")
		w.comesToPrint(shell, "ls -d .aws", ".aws")
		w.check(errors.Join(os.Rename(w.path("home/.netrc"), w.path("home/logins.old")), os.Rename(w.path("home/.aws"), w.path("home/aws.old"))))
		w.write("home/later.txt", "later")
		w.comesToPrint(shell, "cat later.txt", "later")
		if got := shell.ask("echo $(cat logins.old aws.old/* 2>/dev/null)"); got != "" {
			w.Errorf("it read %q", got)
		}
	})
}

func TestBrokenLinkLeavesAReplica(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("work/.mcp.json")
		w.link("work/result", "nowhere")
		w.spec.Read = w.paths("work")
		shell := w.start("sh")
		w.check(os.Remove(w.path("work/result")))
		w.write("work/later.txt", "later")
		w.comesToPrint(shell, "cat later.txt", "later")
		if got := shell.ask("echo $(ls)"); got != "later.txt notes.txt" {
			w.Errorf("it lists %q", got)
		}
	})
}
