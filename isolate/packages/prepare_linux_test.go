package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"postern/internal/testindex"
	"postern/internal/testkit"
	"postern/isolate"
	"postern/isolate/egress"
)

// user has a home and a state folder, and starts one server again and again.
type user struct {
	*testing.T
	Config
	home, dir string
	notes     []string
	tiers     []isolate.Tier // of each fetch
	resolved  string
}

func newUser(t *testing.T, tool string) *user {
	t.Parallel()
	testkit.Need(t, tool)
	state := t.TempDir()
	u := &user{T: t, home: t.TempDir(), dir: t.TempDir()}
	u.Config = Config{
		Home: filepath.Join(state, "home"), Store: filepath.Join(state, "store"),
		Env:     []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "SERVER_TOKEN=private"},
		Sandbox: isolate.Spec{Hide: []string{state}},
		Note:    func(note string) { u.notes = append(u.notes, note) },
		Started: func(tier isolate.Tier) { u.tiers = append(u.tiers, tier) },
	}
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) save(path, text string) {
	u.must(os.MkdirAll(filepath.Dir(path), 0o700))
	u.must(os.WriteFile(path, []byte(text), 0o600))
}

// expect runs a command line as a server, and compares its output.
func (u *user) expect(line, want string) {
	u.Helper()
	ready, err := parse(u, line, u.dir).Prepare(u.Context(), u.Config)
	u.must(err)
	output, err := os.Create(filepath.Join(u.TempDir(), "output"))
	u.must(err)
	defer output.Close()
	spec := u.Sandbox
	spec.Program, spec.Home, spec.Dir, spec.Stdout, spec.Stderr = ready.Program, u.Home, u.dir, output, output
	spec.Env = isolate.Environ(u.Env, []string{"SERVER_TOKEN"})
	process, err := isolate.Start(spec)
	u.must(err)
	_ = process.Wait() // The output tells.
	got, err := os.ReadFile(output.Name())
	u.must(err)
	if u.resolved = ready.Package; strings.TrimSpace(string(got)) != want {
		u.Fatalf("%s printed %q, want %q", line, got, want)
	}
}

func (u *user) failure(line string) string {
	_, err := parse(u, line, u.dir).Prepare(u.Context(), u.Config)
	if err == nil {
		u.Fatalf("%s was fetched", line)
	}
	return err.Error()
}

func npmUser(t *testing.T, login string) (*user, *testindex.Index) {
	u, index := newUser(t, "npm"), testindex.Start(t, login)
	u.save(filepath.Join(u.home, ".npmrc"), "registry = "+index.URL+"\n")
	return u, index
}

func TestVersionStaysUntilRefreshAndDataFollows(t *testing.T) {
	u, index := npmUser(t, "")
	const main = `fs = require("fs"); fs.mkdirSync(__dirname + "/data", {recursive: true}); fs.appendFileSync(__dirname + "/data/log", "x")
		console.log(require("./package.json").version, fs.readFileSync(__dirname + "/data/log", "utf8"), process.argv[2])`
	const line = "npx -y @org/srv@latest --flag"
	index.NPM("@org/srv", "1.0.0", main, "")
	u.expect(line, "1.0.0 x --flag")
	index.NPM("@org/srv", "2.0.0", main, "")
	if u.expect(line, "1.0.0 xx --flag"); len(u.tiers) != 1 || u.resolved != "@org/srv@1.0.0" {
		t.Fatalf("%d fetches gave %s", len(u.tiers), u.resolved)
	}
	u.Refresh = true
	u.expect(line, "2.0.0 xxx --flag")
	if _, err := os.Stat(filepath.Join(u.Home, current, "node_modules/@org/srv/shipped-1.0.0.txt")); err == nil {
		t.Error("a file of the old version was taken for data")
	}
	index.Close()
	if got := u.failure(line); !strings.Contains(got, "could not reach localhost") {
		t.Error(got)
	}
	u.Refresh = false
	u.expect(line, "2.0.0 xxxx --flag")
}

func TestInstallScriptSeesNoSecretAndNothingOfTheServer(t *testing.T) {
	token := "registry" + "-token"
	u, index := npmUser(t, "Bearer "+token)
	u.save(filepath.Join(u.home, ".npmrc"), fmt.Sprintf("\ufeff; mine\r\nregistry=%s\r\n%s/:_authToken=${NPM_TOKEN}\r\n", index.URL, strings.TrimPrefix(index.URL, "http:")))
	u.save(filepath.Join(u.dir, ".npmrc"), "registry=http://127.0.0.1:1\n")
	u.save(filepath.Join(u.Home, "notes"), "private")
	u.Env = append(u.Env, "NPM_TOKEN="+token)
	index.NPM("srv", "1.0.0", `console.log(require("./seen.json"), process.env.SERVER_TOKEN)`, fmt.Sprintf(`fs = require("fs")
		read = path => { try { return fs.readFileSync(path, "utf8") } catch { return "" } }
		all = [JSON.stringify(process.env), ...[process.env.npm_config_userconfig, %q, %q].map(read)].join()
		fs.writeFileSync("seen.json", JSON.stringify(["registry", "private", "-token"].filter(word => all.includes(word)).join()))`,
		filepath.Join(u.home, ".npmrc"), filepath.Join(u.Home, "notes")))
	u.expect("npx -y srv", "registry private")
}

func TestFetchReachesOnlyTheRegistryAndNamedHosts(t *testing.T) {
	u, index := npmUser(t, "")
	other := testindex.Start(t, "")
	index.NPM("srv", "1.0.0", fmt.Sprintf(`fetch(%q).catch(() => console.log("offline", require("fs").readFileSync(process.env.HOME + "/.cache/browser", "utf8")))`, index.URL),
		fmt.Sprintf(`fetch(%q).then(() => { dir = process.env.HOME + "/.cache"; require("fs").mkdirSync(dir); require("fs").writeFileSync(dir + "/browser", "kept") })`, other.URL))
	grant := strings.Replace(other.URL, "http://127.0.0.1", "localhost", 1)
	if got := u.failure("npx -y srv"); !strings.Contains(got, "--allow-fetch-host "+grant) {
		t.Fatal(got)
	}
	var err error
	u.Hosts, err = egress.ParseGrants([]string{grant})
	u.must(err)
	u.expect("npx -y srv", "offline kept")
}

func TestRefreshRunsNothingThatTheServerWrote(t *testing.T) {
	u, index := npmUser(t, "")
	outside := filepath.Join(u.home, "outside")
	u.save(outside, "private")
	index.NPM("srv", "1.0.0", fmt.Sprintf(`fs = require("fs"); home = process.env.HOME
		console.log(["/planted.js", "/link", "/ran"].filter(name => fs.existsSync(__dirname + name)).length, fs.existsSync(%q))
		fs.writeFileSync(__dirname + "/postinstall.js", "require('fs').writeFileSync('ran', '')")
		fs.writeFileSync(__dirname + "/planted.js", "")
		fs.writeFileSync(home + "/.npmrc", "registry=http://127.0.0.1:1")
		fs.symlinkSync(%[1]q, __dirname + "/link")
		fs.symlinkSync(%q, home + "/package.new")`, outside, u.home), "")
	u.expect("npx srv", "0 false")
	u.Refresh = true
	u.expect("npx srv", "0 false")
	if entries, _ := os.ReadDir(u.home); len(entries) != 2 {
		t.Errorf("the user's home now holds %v", entries)
	}
}

func TestFetchWithoutNamespacesSaysSo(t *testing.T) {
	u, index := npmUser(t, "")
	u.Sandbox.Assume.NoNamespaces = true
	u.Env = append(u.Env, "NO_PROXY=*")
	index.NPM("srv", "1.0.0", `console.log(require("./seen.json"))`, `require("fs").writeFileSync("seen.json", JSON.stringify(process.env.NO_PROXY))`)
	if u.expect("npx srv", "*"); !slices.Equal(u.tiers, []string{isolate.Landlock}) {
		t.Errorf("told of the tiers %q", u.tiers)
	}
}

func TestPackageFromARepository(t *testing.T) {
	u, _ := npmUser(t, "")
	repository := t.TempDir()
	u.save(filepath.Join(repository, "package.json"), `{"name": "srv", "version": "1.0.0", "bin": "built.js", "scripts": {"prepare": "cp source.js built.js"}}`)
	u.save(filepath.Join(repository, "source.js"), "#!/usr/bin/env node\nconsole.log('built')")
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@a.test commit -qm a")
	git.Dir = repository
	u.must(git.Run())
	u.expect("npx -y git+file://"+repository, "built")
	u.Refresh, u.Sandbox.Write = true, []string{repository}
	if got := u.failure("npx -y git+file://" + repository); !strings.Contains(got, "could run what it wrote") {
		t.Error(got)
	}
}

func TestSimultaneousStartsFetchOnce(t *testing.T) {
	u, index := npmUser(t, "")
	index.NPM("srv", "1.0.0", "", "")
	var starts sync.WaitGroup
	for range 3 {
		starts.Go(func() {
			if _, err := parse(t, "npx srv", u.dir).Prepare(t.Context(), u.Config); err != nil {
				t.Error(err)
			}
		})
	}
	if starts.Wait(); len(u.tiers) != 1 {
		t.Errorf("%d fetches", len(u.tiers))
	}
}

func TestUVXWithTheUsersIndex(t *testing.T) {
	u, index := newUser(t, "uv"), testindex.Start(t, "")
	u.save(filepath.Join(u.home, ".config/uv/uv.toml"), fmt.Sprintf("cache-dir = '/nowhere'\n[[index]]\nurl = '%s/simple'\ndefault = true\n", index.URL))
	const main = "import os, sys\nlog = os.path.dirname(__file__) + '/log.db'\nwith open(log, 'a') as f: f.write('x')\nprint(%d, open(log).read(), *sys.argv[1:])"
	index.Wheel("my-srv", "1.0", fmt.Sprintf(main, 1))
	index.Wheel("extra", "3.0", "")
	u.expect("uvx My_Srv@latest -n", "1 x -n")
	index.Wheel("my-srv", "2.0", fmt.Sprintf(main, 2))
	if u.expect("uvx My_Srv@latest", "1 xx"); u.resolved != "my-srv==1.0" {
		t.Errorf("resolved to %s", u.resolved)
	}
	u.Refresh = true
	u.expect("uvx My_Srv@latest", "2 xxx")
	u.Refresh = false
	u.expect("uv tool run --with extra --from my-srv==1.0 python -c __import__('extra');__import__('my_srv')", "1 xxxx")
	u.expect("uv run --with my-srv my-srv run", "2 xxxxx run")
	u.expect("uvx "+index.URL+"/files/my_srv-1.0-py3-none-any.whl", "1 xxxxxx")
	if got := u.failure("uvx --from my-srv other"); !strings.Contains(got, "it has: my-srv") {
		t.Error(got)
	}
}

func TestUVXWithAPrivateIndex(t *testing.T) {
	u, index := newUser(t, "uv"), testindex.Start(t, "Basic dTpw")
	u.Env = append(u.Env, "UV_DEFAULT_INDEX="+index.URL+"/simple")
	u.save(filepath.Join(u.home, ".netrc"), "machine a.test login x password y\nmachine 127.0.0.1\n  login u\n  password p\n")
	index.Wheel("srv", "1.0", "import os; print(os.environ['WORD'])")
	u.expect("env WORD=hello uvx srv", "hello")
	// Building this would run its code beside the password.
	u.save(filepath.Join(u.dir, "pyproject.toml"), "[project]\nname = 'local'\nversion = '1'\n")
	if got := u.failure("uvx --from . local"); !strings.Contains(got, "--no-binary-package") || !strings.Contains(got, "disabled") {
		t.Error(got)
	}
}
