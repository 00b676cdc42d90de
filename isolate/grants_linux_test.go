package isolate_test

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"postern/internal/testkit"
	"postern/isolate"
)

func TestReadGrant(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.spec.Read = w.paths("work")
		w.can("read", "notes.txt")
		for _, action := range []string{"write", "truncate", "open-truncating", "chmod", "fchmod", "touch", "remove"} {
			w.cannot(action, "notes.txt")
		}
		w.cannot("write", "new")
		w.can("read", "notes.txt")
	})
}

func TestWriteGrant(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.create("work/kept/file")
		w.spec.Write, w.spec.Read = w.paths("work"), w.paths("work")
		for _, action := range []string{"write", "chmod", "fchmod", "chown", "touch"} {
			w.can(action, "new")
		}
		if info, err := os.Stat(w.path("work/new")); err != nil || info.Mode() != 0o755 || info.ModTime().Unix() != 1e9 {
			w.Errorf("on the host: %v, %v", info, err)
		}
		if w.tier == isolate.Full {
			w.spec.Read = w.paths("work/kept")
			w.cannot("write", "kept/file")
			w.cannot("rename", "kept", "gone")
		}
	})
}

func TestGrantOfOneFile(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.create("work/other")
		w.spec.Write = w.paths("work/notes.txt")
		w.can("write", "notes.txt")
		w.cannot("read", "other")
	})
}

func TestGrantThroughLinkAndOddName(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		const odd = "data/a b\n\xff"
		w.create(odd + "/file")
		w.link("shortcut", odd)
		w.spec.Read = w.paths("shortcut")
		w.can("read", w.path("shortcut/file"))
		w.can("read", w.path(odd+"/file"))
		if p := w.start("true"); !p.Sees(w.path("shortcut/missing")) || p.Sees(w.path("data")) {
			w.Error("Sees is wrong")
		}
	})
}

func TestLinkDoesNotLeadOutOfGrant(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.link("work/absolute", w.path("home/notes.txt"))
		w.link("work/relative", "../home")
		w.spec.Write = w.paths("work")
		for _, action := range []string{"read", "write", "chmod"} {
			w.cannot(action, "absolute")
			w.cannot(action, "relative/notes.txt")
		}
	})
}

func TestCommandCannotRedirectItsNextStart(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("data/file")
		w.link("work/data", "../data")
		w.spec.Write, w.spec.Read = w.paths("work"), w.paths("work/data")
		w.cannot("remove", "data")

		w.link("work/server.sh", w.path("home/notes.txt"))
		if _, err := isolate.Start(w.resolve("sh", "server.sh")); err == nil {
			w.Error("a link in a write grant chose the script")
		}

		for _, line := range []string{"#!/bin/sh " + w.path("home/notes.txt"), "#!" + w.path("home/notes.txt")} {
			w.write("work/rewritten", line)
			w.shows([]string{"./rewritten"}, nil, []string{"home/notes.txt"})
		}
	})
}

func TestBadGrantsAreRefused(t *testing.T) {
	on(t, []host{full, landlock}, func(w *world) {
		listener, err := net.Listen("unix", w.path("socket"))
		w.check(err)
		defer listener.Close()
		w.link("alias", "home/.postern")
		w.link("loop", "loop")
		for grant, why := range map[string]string{
			w.path("missing"): "no such file", w.path("socket"): "socket", w.path("loop"): "too many levels", "relative": "absolute",
			w.path("home/.postern"): "its key", w.path("alias/receipts"): "its key", "/proc": "undo",
		} {
			w.spec.Read = []string{grant}
			w.refuses(why)
		}
	})
}

var secrets = []string{
	"home/.postern/key", "home/.postern/receipts/log.jsonl", "home/.ssh/id_ed25519", "home/.config/gh/hosts.yml", "home/.npmrc",
	"home/.claude.json", "home/.cursor/mcp.json", "home/code/app/.mcp.json", "home/code/app/.vscode/mcp.json", "home/dotfiles/aws/credentials",
}

func TestWideGrantHidesSecrets(t *testing.T) {
	on(t, []host{full, fullBare}, func(w *world) {
		w.create(secrets...)
		w.link("home/.aws", "dotfiles/aws")
		for _, grants := range []*[]string{&w.spec.Read, &w.spec.Write} {
			*grants = []string{w.root}
			w.can("read", w.path("home/notes.txt"))
			w.can("write", w.spec.Home+"/own")
			for _, name := range secrets {
				w.cannot("read", w.path(name))
				w.cannot("write", w.path(name))
			}
		}
		for _, name := range []string{"home", "home/.config", "home/.ssh", "home/.postern", "home/.aws", "home/code/app"} {
			w.cannot("rename", w.path(name), w.path(name+"-moved"))
		}
	})
}

func TestGrantOfTheRootFolder(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.spec.Read = []string{"/", "/tmp"}
		w.can("read", w.path("home/notes.txt"))
		w.cannot("read", w.path("home/.postern/key"))
		w.prints("", "sh", "-c", "mktemp >/dev/null")
		w.prints("2", "sh", "-c", "set -- /proc/[0-9]*; echo $#")
	})
}

func TestCredentialsGrantedByName(t *testing.T) {
	on(t, []host{full, landlock}, func(w *world) {
		w.create("home/.aws/config", "home/.aws/credentials", "home/.kube/config")
		w.spec.Read = w.paths("home/.aws/config", "home/.kube")
		if w.tier == isolate.Full {
			w.spec.Read = append(w.spec.Read, w.path("home"))
		}
		w.can("read", w.path("home/.kube/config"))
		w.can("read", w.path("home/.aws/config"))
		w.cannot("read", w.path("home/.aws/credentials"))
	})
}

// Programs save a file by renaming a new one over it, which takes its mount away.
func TestLaterSecretsAndReplacedFilesAreCovered(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("home/.claude.json", "home/.gitconfig", "home/.config/app")
		w.spec.Write = w.paths("home")
		shell := w.start("sh")
		for _, name := range []string{"home/.claude.json", "home/.gitconfig"} {
			w.create("home/saved")
			w.check(os.Rename(w.path("home/saved"), w.path(name)))
		}
		w.create("home/.config/gh/hosts.yml")
		for _, test := range []string{"-r ../home/.claude.json", "-w ../home/.gitconfig", "-r ../home/.config/gh/hosts.yml"} {
			w.eventually("not "+test, func() bool { return shell.ask("test "+test+"; echo $?") == "1" })
		}
		_, _ = shell.Kill(), shell.Wait()
		// Who created a file cannot be told, but only the user can have replaced one.
		if names := w.noticed(isolate.NoticeCodeFile); !slices.Equal(names, []string{"home/.config/gh"}) {
			w.Errorf("reported %q", names)
		}
	})
}

func TestLockedFolderIsHidden(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.create("work/repo/.git/config", "work/repo/.mcp.json")
		w.spec.Write = w.paths("work")
		w.prints("", "chmod", "100", "repo")
		defer os.Chmod(w.path("work/repo"), 0o755) //nolint:errcheck // for the clean-up
		w.prints("", "sh", "-c", "exec 2>/dev/null; chmod 755 repo; cat repo/.mcp.json; echo x >repo/.git/config && echo written")
	})
}

func TestLandlockTierRefusesGrantOverSecrets(t *testing.T) {
	on(t, []host{landlock}, func(w *world) {
		w.spec.Read = w.paths("home")
		w.refuses("covers Postern's own", "narrower")
		w.create("home/.config/gh/hosts.yml")
		w.spec.Read = w.paths("home/.config")
		w.refuses("covers the credentials", ".config/gh")
	})
}

var codeFiles = []string{
	".git/hooks/pre-commit", ".git/config", ".git/modules/lib/config", ".envrc", ".bashrc", ".vscode/tasks.json", ".claude/settings.json",
	"postern.policy.json", "postern.lock", "deep/er/repo/.git/config", "worktree/.git", "bare.git/hooks/update", "scripts/pre-push", "dotfiles/zshrc",
	"app/tools/hooks/pre-commit", "app/team.gitconfig",
}

func (w *world) createProject() {
	for _, name := range append([]string{".git/modules/lib/HEAD", ".git/modules/lib/objects/x", "bare.git/HEAD", "bare.git/objects/x"}, codeFiles...) {
		w.create("work/" + name)
	}
	w.link("work/.git/hooks/pre-push", "../../scripts/pre-push")
	w.write("work/app/.git/config", "[core]\n\thooksPath = \"tools/hooks\" # shared\n[includeIf \"gitdir:/\"]\n\tpath = ../team.gitconfig\n[submodule \"a\"]\n\tpath = ../../deep\n")
	w.link("work/.zshrc", "dotfiles/zshrc")
	w.spec.Write = w.paths("work")
}

func TestCodeFilesStayReadOnly(t *testing.T) {
	on(t, []host{full, fullBare}, func(w *world) {
		w.createProject()
		for _, name := range append(codeFiles, ".zshrc") {
			w.can("read", name)
			w.cannot("write", name)
			w.cannot("rename", "notes.txt", name)
		}
		w.cannot("write", ".git/hooks/post-merge")
		w.cannot("link", ".git/config", "alias")
		for _, folder := range []string{".git", ".git/hooks", ".vscode", "deep", "deep/er/repo", "scripts"} {
			w.cannot("rename", folder, folder+"-moved")
		}
		// All else works as ever, moving files between those folders too.
		w.can("write", ".git/index")
		w.can("rename", "notes.txt", "deep/er/repo/notes.txt")

		w.spec.Write = w.paths("work", "work/.git/hooks", "work/.envrc")
		w.can("write", ".git/hooks/pre-commit")
		w.can("write", ".envrc")
		w.cannot("write", ".git/config")
		if names := w.noticed(isolate.NoticeCodeFile); names != nil {
			w.Errorf("reported for no reason: %q", names)
		}
	})
}

func TestNewCodeFilesAreNoticed(t *testing.T) {
	on(t, []host{full, landlock}, func(w *world) {
		w.create("work/.git/config", "work/prepared/tasks.json")
		w.spec.Write = w.paths("work")
		w.prints("", "sh", "-c", "echo >.envrc; echo >.git/commondir; mv prepared .vscode; mkdir -p a/b/.git/hooks; ln -s x .claude; echo >plain")
		got := w.noticed(isolate.NoticeCodeFile)
		slices.Sort(got)
		if want := []string{"work/.claude", "work/.envrc", "work/.git/commondir", "work/.vscode/tasks.json", "work/a/b/.git/hooks"}; !slices.Equal(got, want) {
			w.Errorf("noticed %q, want %q", got, want)
		}
	})
}

func TestPlantedFilesAreNoticed(t *testing.T) {
	on(t, []host{full, landlock}, func(w *world) {
		w.create("work/keys/authorized_keys", "work/bare/config", "work/bare/objects/x")
		w.link("work/.envrc", "missing.sh")
		w.spec.Write = w.paths("work")
		w.prints("", "sh", "-c", "mv keys .ssh; mv notes.txt .claude.json; echo >bare/HEAD; echo >missing.sh")
		got := w.noticed(isolate.NoticeCodeFile)
		for _, want := range []string{"work/.ssh", "work/.claude.json", "work/bare/config", "work/missing.sh"} {
			if !slices.Contains(got, want) {
				w.Errorf("noticed %q, and not %s", got, want)
			}
		}
	})
}

func TestLandlockTierNoticesChangedCodeFiles(t *testing.T) {
	on(t, []host{landlock}, func(w *world) {
		w.createProject()
		time.Sleep(20 * time.Millisecond) // older kernels give one time to all changes within a tick
		w.prints("", "sh", "-c", "echo >>.git/hooks/pre-commit; echo >>app/tools/hooks/pre-commit; ln .envrc alias; echo >>alias")
		if got, want := w.noticed(isolate.NoticeCodeFile), []string{"work/.git/hooks/pre-commit", "work/app/tools/hooks/pre-commit", "work/.envrc"}; !slices.Equal(got, want) {
			w.Errorf("noticed %q, want %q", got, want)
		}
	})
}

func TestLargeGrantIsGuardedAfterTheStart(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		for i := range 2500 {
			w.check(os.Mkdir(w.path(fmt.Sprint("work/", i)), 0o755))
		}
		w.create("work/.git/hooks/pre-commit", "work/1/2/3/.envrc")
		w.spec.Write, w.spec.Assume.SlowDisk = w.paths("work"), true
		shell := w.start("sh")
		if shell.ask("test -w .git/hooks; echo $?") != "1" {
			w.Error("the top of the grant was not guarded first")
		}
		w.eventually("the deep file is read-only", func() bool { return shell.ask("test -w 1/2/3/.envrc; echo $?") == "1" })
		_, _ = shell.Kill(), shell.Wait()
		if got := w.noticed(isolate.NoticeUnguarded); !slices.Equal(got, []string{"work"}) {
			w.Errorf("noticed %q", got)
		}
	})
}

func TestNoticesAreCapped(t *testing.T) {
	on(t, []host{full}, func(w *world) {
		w.spec.Write = w.paths("work")
		w.prints("", "sh", "-c", "mkdir $(seq 150); for i in $(seq 150); do : >$i/.envrc; done")
		if got := w.noticed(isolate.NoticeUnguarded); len(got) != 1 {
			w.Errorf("the end of the reports was said %d times", len(got))
		}
	})
}

func TestGitWorksInWriteGrant(t *testing.T) {
	testkit.Need(t, "git")
	on(t, []host{full, landlock}, func(w *world) {
		w.spec.Write = w.paths("work")
		w.prints("", "git", "init", "-q", "-b", "main")
		w.prints("1", "sh", "-c", "git add . && git -c user.name=a -c user.email=a@example.com commit -qm first && git rev-list --count HEAD")
	})
}

func TestNoPlaceholdersOnTheHost(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.createProject()
		if w.tier == isolate.Full {
			w.spec.Write = []string{w.root}
		}
		w.check(os.MkdirAll(w.spec.Home, 0o700))
		list := func() (paths []string) {
			w.check(filepath.WalkDir(w.root, func(path string, _ fs.DirEntry, err error) error {
				paths = append(paths, path)
				return err
			}))
			return paths
		}
		before := list()
		w.can("nothing")
		if after := list(); !slices.Equal(before, after) {
			w.Errorf("before: %q\nafter: %q", before, after)
		}
	})
}

func TestHomePersistsAndTmpDoesNot(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		left := w.run("sh", "-c", `echo kept >~/file; mktemp`)
		w.prints("kept", "sh", "-c", `cat ~/file; ls -A "$TMPDIR" | grep tmp.`)
		if _, err := os.Stat(left); err == nil || !filepath.IsAbs(left) {
			w.Errorf("%s is on the host", left)
		}
		first := w.spec.Home
		w.spec.Home += "2"
		w.cannot("write", first+"/file")
	})
}
