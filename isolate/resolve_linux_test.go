package isolate_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"postern/internal/testkit"
	"postern/isolate"
	"postern/isolate/spawn"
)

var bothTiers = []host{full, landlock}

// install puts a copy of a program into the world.
func (w *world) install(name, program string) {
	w.Helper()
	program, err := filepath.EvalSymlinks(program)
	w.check(errors.Join(err, os.MkdirAll(filepath.Dir(w.path(name)), 0o755)))
	if os.Link(program, w.path(name)) != nil {
		w.check(exec.Command("cp", program, w.path(name)).Run())
	}
}

// shows checks which of the world's files a sandbox for argv can read.
func (w *world) shows(argv []string, visible, hidden []string) {
	w.Helper()
	w.create(slices.Concat(visible, hidden)...)
	spec := w.resolve(argv...)
	spec.Program.Path = "/bin/sh"
	spec.Program.Args = append([]string{"sh", "-c", `for f; do cat "$f" >/dev/null 2>&1 && echo "$f"; done`, "sh"}, w.paths(slices.Concat(visible, hidden)...)...)
	out, err := io.ReadAll(w.startSpec(spec).out)
	w.check(err)
	if got := strings.Fields(strings.ReplaceAll(string(out), w.root+"/", "")); !slices.Equal(got, visible) {
		w.Errorf("%q shows\n%q, want\n%q", argv, got, visible)
	}
}

// fakeRuntimes puts files on PATH that only have the names of interpreters.
func (w *world) fakeRuntimes() {
	w.create("tools/node", "tools/python3")
	w.env = append(w.env, "PATH="+w.path("tools")+":/usr/bin:/bin")
}

func TestScriptBringsItsPackage(t *testing.T) {
	on(t, bothTiers, func(w *world) {
		w.fakeRuntimes()
		w.shows([]string{"node", "--require", "x", w.path("home/servers/a/dist/index.js"), w.path("home/notes.txt")},
			[]string{"home/servers/a/dist/index.js", "home/servers/a/package.json", "home/servers/a/data/words.txt", "home/servers/node_modules/dep/index.js"},
			[]string{"home/servers/b/index.js", "home/servers/a/.mcp.json", "home/servers/a/opencode.json", "home/notes.txt", "home/package.json"})
		w.link("work/node_modules/.bin/server", "../server/cli.js")
		w.shows([]string{"node", "node_modules/.bin/server"},
			[]string{"work/node_modules/server/cli.js", "work/node_modules/dep/index.js"}, []string{"work/package.json", "work/index.js", "work/.env"})
	})
}

func TestWorkingFolderShowsOnlyCode(t *testing.T) {
	on(t, bothTiers, func(w *world) {
		w.fakeRuntimes()
		private := []string{"work/.env", "work/.git/config", "work/.eslintrc.js", "work/credentials.json", "work/notes.txt", "work/other/tool.js"}
		w.shows([]string{"node", "dist/server/index.js"},
			[]string{"work/dist/server/index.js", "work/dist/util.js", "work/package.json", "work/node_modules/.pnpm/dep/index.js"},
			append([]string{"work/dist/.env", "work/dist/.npmrc", "work/dist/server/.keys/a", "work/top.js"}, private...))
		w.link("work/planted.js", w.path("home/notes.txt"))
		w.shows([]string{"node", "top.js"},
			[]string{"work/top.js", "work/beside.mjs", "work/package.json", "work/node_modules/dep/index.js"},
			append([]string{"work/dist/util.js", "home/notes.txt"}, private...))
		w.shows([]string{"python3", "-m", "app.server"},
			[]string{"work/app/server.py", "work/app/__init__.py", "work/pyproject.toml", "work/.venv/pyvenv.cfg", "work/.venv/lib/dep.py"},
			append([]string{"work/app/.env"}, private...))
		// The same holds from a folder inside the package.
		w.spec.Dir = w.path("work/other")
		w.shows([]string{"node", "../top.js"}, []string{"work/top.js", "work/package.json"}, private)
	})
}

func TestPersonalFoldersAreNeverShownWhole(t *testing.T) {
	on(t, bothTiers, func(w *world) {
		w.fakeRuntimes()
		private := []string{"home/notes.txt", "home/.local/share/app/data", "home/.local/bin/other", "home/.cargo/registry/x", "home/Documents/a.js"}
		w.shows([]string{"node", w.path("home/server.js")}, []string{"home/server.js", "home/package.json"}, private)
		w.shows([]string{w.path("home/.cargo/bin/server")}, []string{"home/.cargo/bin/server"}, private)
		w.shows([]string{w.path("home/.local/bin/python3")}, []string{"home/.local/bin/python3", "home/.local/lib/python3.12/os.py"}, private)
		w.shows([]string{"python3", w.path("loose/server.py")}, []string{"loose/server.py", "loose/util.py"}, []string{"loose/data.txt"})
		w.shows([]string{"node", w.path("home/.claude/mcp/server.js")},
			[]string{"home/.claude/mcp/server.js", "home/.claude/package.json"}, []string{"home/.claude/projects/chat"})
		w.shows([]string{"python3", w.path("code/a/server.py")}, []string{"code/a/server.py"}, []string{"code/a/.git/HEAD", "code/requirements.txt", "code/b/data"})
	})
}

// Folders of the system stand in for a home and a working folder that lie beneath /usr.
func TestOwnFoldersBeneathUsrAreHidden(t *testing.T) {
	files := []string{"/usr/share/zoneinfo/Asia/Tokyo", "/usr/share/zoneinfo/Europe/Paris", "/usr/share/zoneinfo/Africa/Cairo"}
	on(t, bothTiers, func(w *world) {
		w.spec.Dir, w.env[0] = filepath.Dir(files[0]), "HOME="+filepath.Dir(files[1])
		w.spec.Hide = append(w.spec.Hide, "/usr/share/zoneinfo/Europe/Rome")
		w.prints(files[2], "sh", "-c", `for f; do cat $f >/dev/null 2>&1 && echo $f; done`, "sh", files[0], files[1], files[2])
	})
}

func TestArgumentsAreNotTakenForScripts(t *testing.T) {
	w := newWorld(t, full)
	w.fakeRuntimes()
	for _, line := range []string{"python3 -cpass", "python3 -Imjson.tool", "python3 -", "sh -s", "sh -uxc :", "node -pe 1", "node --eval=1"} {
		w.shows(append(strings.Fields(line), "notes.txt"), nil, []string{"work/notes.txt"})
	}
	for _, line := range []string{"python3 -uWignore", "python3 -X dev", "sh -euo pipefail", "node -r x", "node --title=x"} {
		w.shows(append(strings.Fields(line), "notes.txt"), []string{"work/notes.txt"}, nil)
	}
}

func TestWrappedServersStart(t *testing.T) {
	on(t, bothTiers, func(w *world) {
		w.write("home/.local/bin/server", "#!/bin/sh\necho started")
		w.write("my app/run.sh", "echo started")
		w.env = append(w.env, "PATH=/usr/bin:/bin:"+w.path("home/.local/bin"))
		w.prints("started", "env", "A=b", "server")
		w.prints("started", "timeout", "-s", "KILL", "60", "server")
		w.prints("started", "sh", "-c", "A=b server 2>&1")
		w.prints("started", "sh", "-c", "cd '../my app' && sh run.sh")

		w.fakeRuntimes()
		w.write("work/start.sh", "#!/bin/sh\nexec node \"$(dirname \"$0\")/index.js\"")
		w.shows([]string{"./start.sh"}, []string{"work/index.js"}, []string{"work/notes.txt", "work/tool.py"})
		w.shows([]string{"node", "-e", "require('dep')"}, []string{"work/node_modules/dep/index.js"}, []string{"work/index.js"})
		w.shows([]string{"sh", "-c", `echo "a; sh notes.txt"; sh "$A" notes.txt`}, nil, []string{"work/notes.txt"})
	})
}

func TestShimsOfOtherManagers(t *testing.T) {
	w := newWorld(t, full)
	w.write("home/tools/bin/node", "#!/bin/sh\necho chosen")
	for _, manager := range []string{".asdf/bin/asdf", ".local/bin/mise", ".volta/bin/volta"} {
		w.write("home/"+manager, "#!/bin/sh\n[ \"$*\" = 'which node' ] && echo "+w.path("home/tools/bin/node"))
	}
	w.write("home/.asdf/shims/node", "#!/bin/sh\n# asdf-plugin: nodejs")
	w.link("home/.local/share/mise/shims/node", w.path("home/.local/bin/mise"))
	w.create("home/.volta/bin/volta-shim")
	w.link("home/.volta/bin/node", "volta-shim")
	for _, shims := range []string{".asdf/shims", ".local/share/mise/shims", ".volta/bin"} {
		w.env = append(w.env, "PATH="+w.path("home/"+shims)+":/usr/bin:/bin")
		w.prints("chosen", "node")
		w.prints("chosen", "sh", "-c", "node")
	}
}

func TestNodeUnderTheHome(t *testing.T) {
	node := testkit.Need(t, "node")
	on(t, bothTiers, func(w *world) {
		const prefix = "home/.nvm/versions/node/v20.0.0"
		w.install(prefix+"/bin/node", node)
		w.create(prefix + "/etc/npmrc")
		w.write(prefix+"/lib/node_modules/server/cli.js", `#!/usr/bin/env node
			const fs = require("fs"), can = f => { try { fs.readFileSync(f); return true } catch { return false } }
			console.log(process.execPath, require("./dep"), can(__dirname + "/../../../etc/npmrc"))`)
		w.write(prefix+"/lib/node_modules/server/dep.js", "module.exports = 42")
		w.link(prefix+"/bin/server", "../lib/node_modules/server/cli.js")
		w.write("work/start.sh", "#!/bin/sh\nexec node -p process.execPath\n")
		w.env = append(w.env, "PATH="+w.path(prefix+"/bin")+":/usr/bin:/bin")
		want := w.path(prefix + "/bin/node")
		w.prints(want+" 42 false", "server")
		w.prints(want+" 42 false", "env", "A=b", "server")
		w.prints(want+" 42 false", "sh", "-c", "cd / && exec server")
		w.prints(want, "./start.sh")
	})
}

// python returns the real Python, which may be behind a shim.
func python(t *testing.T) string {
	out, err := exec.Command(testkit.Need(t, "python3"), "-c", "import os, sys; print(os.path.realpath(sys.executable))").Output()
	if err != nil {
		testkit.Missing(t, "python3 does not run")
	}
	return strings.TrimSpace(string(out))
}

func TestPyenvShim(t *testing.T) {
	python := python(t)
	on(t, bothTiers, func(w *world) {
		w.write("home/.pyenv/shims/python3", "#!/bin/sh\necho the shim ran\n")
		for _, version := range []string{"3.8.1", "3.12.9", "3.12.10"} {
			w.link("home/.pyenv/versions/"+version+"/bin/python3", python)
		}
		w.write("work/server.py", "#!/usr/bin/env python3\nimport sys\nprint(sys.executable.split('/')[-3])")
		w.env = append(w.env, "PATH="+w.path("home/.pyenv/shims")+":/usr/bin:/bin")
		w.write("home/.pyenv/version", "3.8.1\n")
		w.prints("3.8.1", "python3", "server.py")
		w.write("work/.python-version", "\ufeff# chosen\r\n3.12\r\n")
		w.prints("3.12.10", "./server.py")
		w.write("work/.python-version", "../../../work")
		if _, err := isolate.Resolve([]string{"python3"}, w.spec.Dir, w.env); err == nil || !strings.Contains(err.Error(), "not installed") {
			w.Errorf("a path as a version: %v", err)
		}
	})
}

func TestVirtualenv(t *testing.T) {
	python := python(t)
	on(t, bothTiers, func(w *world) {
		venv := w.path("home/project/.venv")
		w.check(exec.Command(python, "-m", "venv", "--without-pip", venv).Run())
		sites, _ := filepath.Glob(venv + "/lib/*/site-packages")
		site := strings.TrimPrefix(sites[0], w.root)
		w.write(site+"/dep.py", "answer = 42")
		w.write(site+"/editable.pth", w.path("home/project/src")+"\n"+w.path("home")+"\n")
		w.write("home/project/src/app/__init__.py", "from dep import answer\nprint(answer)")
		w.write("home/project/src/app/__main__.py", "")
		w.write("home/project/.venv/bin/server", "#!"+venv+"/bin/python\nimport app")
		w.write("home/project/.venv/bin/long", "#!/bin/sh\n'''exec' '"+venv+"/bin/python' \"$0\" \"$@\"\n' '''\nimport app")
		w.prints("42", venv+"/bin/server")
		w.prints("42", venv+"/bin/long")
		w.prints("42", venv+"/bin/python", "-m", "app")
		w.shows([]string{venv + "/bin/server"}, nil, []string{"home/project/.env", "home/project/data.db", "home/script.py"})
		w.write(site+"/__editable___flat_1_finder.py", "MAPPING = {'flat': '"+w.path("home/project/flat")+"'}")
		w.shows([]string{venv + "/bin/server"}, []string{"home/project/flat/__init__.py"}, []string{"home/project/data.db"})
	})
}

func TestPythonImportsTheCodeBesideIt(t *testing.T) {
	python := python(t)
	on(t, bothTiers, func(w *world) {
		w.write("work/server.py", "import helper")
		w.write("work/helper.py", "print(42)")
		w.prints("42", python, "server.py")
		w.prints("42", python, "-m", "server")
		w.write("work/src/server.py", "import other")
		w.write("work/src/other.py", "print(43)")
		w.create("work/src/.gitignore")
		w.prints("43", python, "src/server.py")
	})
}

func TestOrdinaryNode(t *testing.T) {
	node := testkit.Need(t, "node")
	on(t, []host{full, fullOld, landlock, landlockOld}, func(w *world) {
		w.write("work/server.js", `
			const { execSync, fork } = require("child_process"), { Worker } = require("worker_threads"), os = require("os"), fs = require("fs")
			if (process.send) return process.send("forked", () => process.disconnect())
			const file = os.tmpdir() + "/file"
			fs.writeFileSync(file, "x"); fs.copyFileSync(file, file + "2"); fs.chmodSync(file, 0o600); fs.utimesSync(file, 1, 1)
			process.memoryUsage(); os.cpus(); os.homedir(); new WebAssembly.Memory({ initial: 1 })
			if (process.argv[2] == "full") os.userInfo(), os.networkInterfaces()
			process.env.TZ = "Asia/Tokyo"
			new Worker("", { eval: true }).on("exit", () => fork(__filename).on("message", m => console.log(m, new Date(0).getHours(), execSync("echo child") + "")))`)
		w.prints("forked 9 child", node, "server.js", w.tier)
	})
}

func TestOrdinaryPython(t *testing.T) {
	python := python(t)
	on(t, []host{full, fullOld, landlock, landlockOld}, func(w *world) {
		w.write("work/server.py", `
import asyncio, datetime, getpass, mimetypes, multiprocessing, os, pty, shutil, sqlite3, ssl, subprocess, sys, tempfile, zoneinfo
async def main():
    child = await asyncio.create_subprocess_exec("echo", "child", stdout=subprocess.PIPE)
    return await asyncio.to_thread(bytes.decode, (await child.communicate())[0].strip())
if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sqlite3.connect(folder + "/db").execute("create table t(a)")
        shutil.copy2(folder + "/db", folder + "/copy")
    ssl.create_default_context(), mimetypes.init()
    if sys.argv[1] == "full":
        getpass.getuser(), pty.openpty()
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            pool.map(abs, [-1])
    print(asyncio.run(main()), datetime.datetime.fromtimestamp(0, zoneinfo.ZoneInfo("Asia/Tokyo")).hour)
`)
		w.prints("child 9", python, "server.py", w.tier)
	})
}

func TestOrdinaryShell(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.prints("09 a b", "bash", "-c", `cd; echo a >f; cp -p f g; sed -i s/a/b/ g; tar cf - g | tar xf - -C "$TMPDIR"
			echo $(TZ=Asia/Tokyo date -d @0 +%H) $(cat <(cat f) "$TMPDIR/g") >/dev/stderr`)
	})
}

func TestDefaultNames(t *testing.T) {
	w := newWorld(t, full)
	w.fakeRuntimes()
	w.create("a/index.js", "a/other.js", "b/index.js", "a/server", "b/server", "a/main.py", "b/main.py", "tools/uv")
	w.write("a/package.json", `{"name": "@scope/Same Name"}`)
	w.write("b/package.json", `{"name": "@scope/Same Name"}`)
	w.link("alias.js", "a/index.js")
	name := func(call string) string {
		dir, line, _ := strings.Cut(call, ": ")
		w.spec.Dir = w.path(dir)
		return w.resolve(strings.Split(line, "|")...).Program.Name
	}
	seen := map[string]string{}
	for _, call := range []string{
		"a: node|index.js", "b: node|index.js", "a: node|other.js", "a: ./server", "b: ./server", "a: python3|main.py", "b: python3|main.py",
		"a: python3|-m|one", "a: python3|-m|two", "a: node|-e|1", "a: node|-e|2",
		"a: sh|-c|node index.js", "b: sh|-c|node index.js", "a: uv|run|x", "b: uv|run|x", "a: uv|run|y", "a: sh|-c|./server", "b: sh|-c|./server",
		"a: node|--title|other.js|main.py",
	} {
		got := name(call)
		if earlier := seen[got]; earlier != "" || !regexp.MustCompile(`^[a-z0-9_-]+$`).MatchString(got) {
			t.Errorf("%q is called %q, like %q", call, got, earlier)
		}
		seen[got] = call
	}
	want := name("a: node|index.js")
	for _, call := range []string{"b: node|../a/index.js|--port|1", ".: node|--no-warnings|alias.js", "a: env|A=b|node|.", "a: node|index", "a: nice|node|."} {
		if got := name(call); got != want || !strings.HasPrefix(got, "same-name-") {
			t.Errorf("%q is called %q, want %q", call, got, want)
		}
	}
}

func TestResolveErrors(t *testing.T) {
	w := newWorld(t, full)
	w.write("work/node", "#!./node\n")
	w.write("work/orphan", "#!/usr/bin/env no-such-runtime\n")
	w.write("work/direct", "#!/bin/sh\r\n")
	w.write("work/by-env", "#!/usr/bin/env sh\r\n")
	for command, want := range map[string]string{
		"": "no command", "no-such": "not found", "./node": "in a row", "./orphan": "no-such-runtime", "../home": "directory",
		"./direct": "CRLF", "./by-env": "CRLF",
	} {
		if _, err := isolate.Resolve([]string{command}, w.spec.Dir, w.env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", command, err)
		}
	}
}

func TestEnviron(t *testing.T) {
	got := isolate.Environ([]string{"PATH=/bin", "TOKEN=a", "TOKEN_2=b", "LD_PRELOAD=c", "HTTPS_PROXY=d", "LC_SECRET=e", "TZ=UTC"}, []string{"TOKEN", "UNSET"})
	if want := []string{"PATH=/bin", "TOKEN=a", "TZ=UTC"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDiagnose(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		spawn.Preheat()
		d, err := isolate.Diagnose(w.assume)
		w.check(err)
		if d.Tier != w.tier || len(d.Trials) < 10 || slices.ContainsFunc(d.Trials, func(t isolate.Trial) bool { return !t.Passed }) {
			w.Errorf("%+v", d)
		}
	})
}
