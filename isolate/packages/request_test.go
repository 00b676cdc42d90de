package packages

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func parse(t testing.TB, line, dir string) *Request {
	t.Helper()
	request, err := Parse(strings.Fields(line), dir)
	if err != nil || request == nil {
		t.Fatalf("%s: %v, %v", line, request, err)
	}
	return request
}

// Each command line with its name, specs, command, arguments and options.
var spellings = map[string]string{
	"npx srv":                     "npm:srv | srv |  |  | ",
	"npx -y @org/srv@latest / -y": "npm:@org/srv | @org/srv@latest |  | / -y | ",
	"/opt/node/bin/npx --yes -q -- srv@1.6.2": "npm:srv | srv@1.6.2 |  |  | ",
	"npx.cmd -y srv@^1 -- a":                  "npm:srv | srv@^1 |  | -- a | ",
	"npm exec --yes srv -- a":                 "npm:srv | srv |  | a | ",
	"npx -y -p @org/kit@2 --package=b srv a":  "npm:@org/kit+srv | @org/kit@2 b | srv | a | ",
	"npx --registry http://r.test -y srv":     "npm:srv | srv |  |  | registry=http://r.test",
	"npx -y github:who/srv#v1":                "npm:github.com/who/srv | github:who/srv#v1 |  |  | ",
	"npx -y who/srv":                          "npm:github.com/who/srv | who/srv |  |  | ",
	"npx -y git@git.test:who/srv.git":         "npm:git.test/who/srv | git@git.test:who/srv.git |  |  | ",
	"npx -y https://u:p@a.test/srv.tgz?t=1":   "npm:a.test/srv.tgz | https://u:p@a.test/srv.tgz?t=1 |  |  | ",
	"npx -y srv@npm:other@1":                  "npm:other | srv@npm:other@1 |  |  | ",
	"npx -y ./srv.tgz":                        "npm:/p/srv.tgz | /p/srv.tgz |  |  | ",
	"npx -y tsx src/index.ts":                 "npm:tsx+index.ts-1136ac5be7901ea7 | tsx |  | src/index.ts | ",

	"uvx srv --zone=A/B":                          "pypi:srv | srv | srv | --zone=A/B | ",
	"uvx My_Srv@latest":                           "pypi:my-srv | My_Srv | My_Srv |  | ",
	"uvx srv[cli]@1.2":                            "pypi:srv | srv[cli]==1.2 | srv |  | ",
	"uvx srv==0.2.3 srv":                          "pypi:srv | srv==0.2.3 | srv | srv | ",
	"uvx -qn srv -n":                              "pypi:srv | srv | srv | -n | ",
	"uvx --from kit srv_main":                     "pypi:kit+srv_main | kit | srv_main |  | ",
	"uvx --with a==1.9 -w b[x,y],c>1,<2 srv":      "pypi:srv | srv a==1.9 b[x,y] c>1,<2 | srv |  | ",
	"uvx --from git+https://g.test/srv.git@2 srv": "pypi:g.test/srv | git+https://g.test/srv.git@2 | srv |  | ",
	"uvx git+ssh://git@g.test/srv":                "pypi:g.test/srv | git+ssh://git@g.test/srv |  |  | ",
	"uvx -i http://i.test -f w --no-binary srv":   "pypi:srv | srv | srv |  | --index-url=http://i.test --find-links=/p/w --no-binary=:all:",
	"uv -q tool run srv --path ./a":               "pypi:srv | srv | srv | --path ./a | ",
	"uv run --with kit srv run":                   "pypi:kit+srv | kit | srv | run | ",
	"uv run --with kit server.py":                 "pypi:kit+python+server.py-00a07859f7362b74 | kit | python | server.py | ",
}

func TestSpellings(t *testing.T) {
	for line, want := range spellings {
		r := parse(t, line, "/p")
		got := strings.Join([]string{r.identity(), strings.Join(r.specs, " "), r.command, strings.Join(r.Args, " "), strings.Join(r.options, " ")}, " | ")
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestLauncherInsideAWrapper(t *testing.T) {
	for line, want := range map[string]string{
		`exec npx -y srv "a b"`: "|a b", `A='1 2' env B=3 uvx srv`: "A=1 2,B=3|",
		`npx srv $TOKEN`: "", `cd a && npx srv`: "", `ls`: "", ``: "",
	} {
		got := ""
		if r, _ := Parse([]string{"/bin/sh", "-c", line}, "/p"); r != nil {
			got = strings.Join(r.env, ",") + "|" + strings.Join(r.Args, ",")
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", line, got, want)
		}
	}
}

func TestDifferentServersGetDifferentNames(t *testing.T) {
	var names []string
	for _, line := range []string{
		"npx srv", "uvx srv", "npx @a/srv", "npx a/srv", "npx -p srv other", "uvx --from git+https://g.test/srv srv",
		"npx relay https://a.test/k1/mcp", "npx relay https://a.test/k2/mcp", "npx relay --url=https://b.test/k1/mcp",
		"npx tsx a/index.ts", "npx tsx b/index.ts", "uvx --with kit python -m a", "uvx --with kit python -m b",
	} {
		name := parse(t, line, "/p").Name()
		if slices.Contains(names, name) || strings.Contains(name, "k1") || strings.Contains(name, "/") {
			t.Errorf("%s has the name %s, which is taken, has a slash or shows the URL's path", line, name)
		}
		names = append(names, name)
	}
}

func TestWhatCannotRunSaysWhy(t *testing.T) {
	for line, want := range map[string]string{
		"docker run -i --rm image": "--isolate=off", "/usr/bin/podman run image": "socket would undo the sandbox",
		"pnpm dlx srv": "npx -y", "bunx srv": "npx -y", "pipx run srv": "uvx",
		"npx": "needs a package", "npx -p srv": "needs a package", "npx -p": "needs a value", "uvx": "needs a command",
		"npx --node-options=-r srv": "--node-options", "uvx --env-file .env srv": "--env-file",
		"npx --no-install srv": "not installed", "uv --directory /p run server.py": "uv sync",
	} {
		if _, err := Parse(strings.Fields(line), "/p"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", line, err, want)
		}
	}
	for _, line := range []string{"node npx", "npm start", "uv --version", "uv pip list", "pnpm start"} {
		if request, err := Parse(strings.Fields(line), "/p"); request != nil || err != nil {
			t.Errorf("%s is no launcher: %v, %v", line, request, err)
		}
	}
}

func TestProjectsOwnInstallationIsUsed(t *testing.T) {
	dir := t.TempDir()
	tsx, python := filepath.Join(dir, npmBin, "tsx"), filepath.Join(dir, ".venv/bin/python")
	for _, path := range []string{tsx, python} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string][]string{
		"npx tsx a.ts": {tsx, "a.ts"}, "uv --directory .. run a.py": {python, "a.py"},
		"npx -y tsx a.ts": nil, "npx tsx@4 a.ts": nil,
	} {
		if got := parse(t, line, filepath.Join(dir, "src")).Installed; !slices.Equal(got, want) {
			t.Errorf("%s runs %q, want %q", line, got, want)
		}
	}
}

// The server gets the end of the command line, untouched.
func FuzzLauncherKeepsServerArguments(f *testing.F) {
	for line := range spellings {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		argv := strings.Split(line, " ")
		r, err := Parse(slices.Clone(argv), "/p")
		if err != nil || r == nil || r.command == "sh" || slices.Contains(argv, "-c") {
			return
		}
		if r.Name() == "" || !slices.Equal(r.Args, argv[len(argv)-len(r.Args):]) {
			t.Fatalf("name %q, arguments %q", r.Name(), r.Args)
		}
	})
}
