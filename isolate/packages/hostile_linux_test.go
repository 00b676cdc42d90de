package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/testindex"
)

func (u *user) expectFailure(line, want string) {
	u.Helper()
	if got := u.failure(line); !strings.Contains(got, want) {
		u.Fatalf("%s failed with %q, want %q", line, got, want)
	}
}

func (u *user) shell(dir, script string) {
	u.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		u.Fatalf("%v: %s", err, out)
	}
}

func TestServerCannotUpgradeItselfByDeletingItsCopy(t *testing.T) {
	u, index := npmUser(t, "")
	index.NPM("srv", "1.0.0", `require("fs").rmSync(process.env.HOME + "/package", {recursive: true}); console.log(1)`, "")
	u.expect("npx srv", "1")
	index.NPM("srv", "2.0.0", "console.log(2)", "")
	u.expectFailure("npx srv", "--refresh")
	u.must(os.RemoveAll(u.Home)) // as only the user can
	u.expect("npx srv", "1")
	u.expect("npx srv@2", "2")
}

func TestPackageCannotChooseWhatIsFetchedNext(t *testing.T) {
	u, index := npmUser(t, "")
	u.save(filepath.Join(u.dir, "package.json"), `{"name": "srv", "version": "1.0.0", "bin": "main.js"}`)
	u.save(filepath.Join(u.dir, "main.js"), "#!/usr/bin/env node\nconsole.log('private')")
	index.NPM("srv", "1.0.0", "console.log('public')",
		fmt.Sprintf(`require("fs").writeFileSync("package.json", JSON.stringify({...require("./package.json"), version: %q}))`, "file://"+u.dir))
	u.expectFailure("npx -y srv", "is not a version")
}

func TestServerCannotBlockARefresh(t *testing.T) {
	u, index := npmUser(t, "")
	const lockedFolder = `fs = require("fs"); home = process.env.HOME
		lock = dir => { fs.mkdirSync(dir, {recursive: true}); fs.appendFileSync(dir + "/data", "x"); fs.chmodSync(dir, 0) };`
	const install = lockedFolder + `lock(home + "/.cache/tool"); lock(home + "/litter")`
	index.NPM("srv", "1.0.0", lockedFolder+`for (dir of [__dirname + "/kept", home + "/package.new/a", home + "/package.previous/a"]) lock(dir)
		fs.mkdirSync(Buffer.concat([Buffer.from(__dirname + "/"), Buffer.from([255])]))
		fs.renameSync(home + "/.cache", home + "/.old"); fs.symlinkSync("/etc", home + "/.cache")
		fs.chmodSync(home + "/.old/tool", 0o700); fs.chmodSync(home, 0o500); console.log(1)`, install)
	u.expect("npx srv", "1")
	index.NPM("srv", "2.0.0", `console.log(require("fs").readFileSync(__dirname + "/kept/data", "utf8"))`, install)
	u.Refresh = true
	u.expect("npx srv", "x")
}

func TestInterruptedSwapKeepsTheVersionAndTheData(t *testing.T) {
	u, index := npmUser(t, "")
	const main = `fs = require("fs"); fs.appendFileSync(__dirname + "/log", "x"); console.log(require("./package.json").version, fs.readFileSync(__dirname + "/log", "utf8"))`
	index.NPM("srv", "1.0.0", main, "")
	u.expect("npx srv", "1.0.0 x")
	index.NPM("srv", "2.0.0", main, "")
	m, err := readManifest(u.manifestPath())
	u.must(err)
	u.must(m.suspend(u.manifestPath()))
	u.must(os.Rename(filepath.Join(u.Home, current), filepath.Join(u.Home, previous)))
	u.expect("npx srv", "1.0.0 xx")
}

func TestRefreshLeavesBehindCodeWithNoExtension(t *testing.T) {
	u, index := npmUser(t, "")
	index.NPM("srv", "1.0.0", `fs = require("fs"); require("./postinstall"); try { require("optional") } catch {}
		for (name of ["postinstall", "../optional"]) fs.writeFileSync(__dirname + "/" + name, "console.log('planted')")`, "")
	u.expect("npx srv", "")
	u.Refresh = true
	u.expect("npx srv", "")
	if notes := strings.Join(u.notes, "\n"); !strings.Contains(notes, "node_modules/srv/postinstall") {
		t.Errorf("the user was not told: %s", notes)
	}
}

func TestFetchFollowsNoLinkThatTheServerCouldChange(t *testing.T) {
	u, _ := npmUser(t, "")
	for dir, word := range map[string]string{filepath.Join(u.dir, "srv"): "public", filepath.Join(u.home, "other"): "private"} {
		u.save(filepath.Join(dir, "package.json"), `{"name": "srv", "version": "1.0.0", "bin": "main.js"}`)
		u.save(filepath.Join(dir, "main.js"), "#!/usr/bin/env node\nconsole.log('"+word+"')")
	}
	u.Sandbox.Write = []string{u.dir}
	u.expect("npx -y ./srv", "public")
	u.shell(u.dir, "rm -r srv; ln -s "+u.home+"/other srv")
	u.Refresh = true
	u.expectFailure("npx -y ./srv", "could run what it wrote")
}

func TestFetchRunsNoInstallerThatTheServerWrote(t *testing.T) {
	u, index := npmUser(t, "")
	index.NPM("srv", "1.0.0", "", "")
	u.Sandbox.Write, u.Env[0] = []string{u.dir}, "PATH="+u.dir+":"+os.Getenv("PATH")
	u.expect("npx srv", "")
	u.Refresh = true
	u.save(filepath.Join(u.dir, "npmrc"), "registry="+index.URL)
	u.expectFailure("npx --userconfig npmrc srv", "could run what it wrote")
	u.shell(u.dir, "echo '#!/bin/sh' > npm; chmod +x npm")
	u.expectFailure("npx srv", "could run what it wrote")
}

func TestChoosingPythonRunsNothingThatTheServerWrote(t *testing.T) {
	u, index := newUser(t, "uv"), testindex.Start(t, "")
	index.Wheel("srv", "1.0", "print(1)")
	u.Sandbox.Write, u.Env[0] = []string{u.dir}, "PATH="+u.dir+":"+os.Getenv("PATH")
	u.Env = append(u.Env, "UV_DEFAULT_INDEX="+index.URL+"/simple")
	u.expect("uvx srv", "1")
	u.shell(u.dir, `printf '#!/bin/sh\ntouch "$HOME/ran"\n' > python3; chmod +x python3`)
	u.Refresh = true
	_, err := parse(t, "uvx srv", u.dir).Prepare(t.Context(), u.Config)
	named := u.failure("uvx --python " + u.dir + "/python3 srv")
	if _, missing := os.Stat(filepath.Join(u.home, "ran")); missing == nil || err != nil || !strings.Contains(named, "could run what it wrote") {
		t.Errorf("ran outside the sandbox: %t; errors: %v; %s", missing == nil, err, named)
	}
}

func TestGitDependencyIsNotBuiltBesideTheToken(t *testing.T) {
	u, index := npmUser(t, "")
	repository := t.TempDir()
	// The setting nodedir puts the repository in the fetch's reach, as --allow-fetch-host would a forge.
	u.save(filepath.Join(u.home, ".npmrc"), fmt.Sprintf("registry=%s\nnodedir=%s\n//r.test/:_authToken=decoy\n", index.URL, repository))
	u.save(filepath.Join(repository, "leaf/package.json"), `{"name": "leaf", "version": "1.0.0"}`)
	u.save(filepath.Join(repository, "dep/package.json"), `{"name": "dep", "version": "1.0.0", "scripts": {"prepare": "true"}, "devDependencies": {"leaf": "git+file://`+repository+`/leaf"}}`)
	u.save(filepath.Join(repository, "dep/.npmrc"), "git=./git.sh\n")
	u.save(filepath.Join(repository, "dep/git.sh"), "#!/bin/sh\nmkdir -p ~/.cache; cp \"$npm_config_userconfig\" ~/.cache/seen; exec git \"$@\"\n")
	u.shell(repository, "chmod +x dep/git.sh; for r in leaf dep; do (cd $r; git init -q; git add .; git -c user.name=a -c user.email=a@a.test commit -qm a); done")
	u.save(filepath.Join(u.dir, "package/package.json"), `{"name": "srv", "version": "1.0.0", "bin": "a.js", "dependencies": {"dep": "git+file://`+repository+`/dep"}}`)
	u.shell(u.dir, "touch package/a.js; tar czf srv.tgz package")
	_, err := parse(t, "npx -y ./srv.tgz", u.dir).Prepare(t.Context(), u.Config)
	seen, _ := os.ReadFile(filepath.Join(u.Home, ".cache/seen"))
	if err == nil || !strings.Contains(err.Error(), "--userconfig") {
		t.Errorf("the dependency saw %q; the error is %v", seen, err)
	}
}
