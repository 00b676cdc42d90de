package denials

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/state"
	"postern/isolate/egress"
)

func refusedHost(host string) egress.Event {
	return egress.Event{Kind: egress.Refused, Host: host, Rule: egress.RuleHost, Detail: "not granted", Grant: host}
}

func recent(t *testing.T, dir state.Dir) []Denial {
	t.Helper()
	list, err := Recent(dir, "my server")
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestOnlyRefusalsDuringTheCallExplainIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := Track(state.Dir(t.TempDir()), "my server", func(string) {})
		defer tracker.Save()
		tracker.Refused(refusedHost("earlier.test"))
		time.Sleep(time.Millisecond)
		call := time.Now()
		if line := tracker.Explain(call); line != "" {
			t.Error(line)
		}
		tracker.Refused(refusedHost("a.test"))
		tracker.Refused(egress.Event{Host: "x\n\x1b[2J"})
		line := tracker.Explain(call)
		if !strings.HasSuffix(line, "postern allow 'my server' --allow-host a.test") || strings.Contains(line, "earlier") || strings.ContainsAny(line, "\n\x1b") {
			t.Errorf("%q", line)
		}
	})
}

func TestDenialsAddUpStayFewAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, notes := state.Dir(t.TempDir()), 0
		for range 2 {
			tracker := Track(dir, "my server", func(string) { notes++ })
			for i := range 1000 {
				tracker.Refused(refusedHost(strconv.Itoa(i) + ".test"))
			}
			time.Sleep(saveDelay) // A running server's denials show without its end.
			synctest.Wait()
		}
		list := recent(t, dir)
		if len(list) != maxKept || list[0].Value != "999.test" || list[0].Count != 2 || notes != 20 {
			t.Errorf("%d notes and %+v", notes, list)
		}
		time.Sleep(maxAge)
		if list := recent(t, dir); len(list) > 0 {
			t.Errorf("a week later: %+v", list)
		}
	})
}

func TestFormatIsFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := state.Dir(t.TempDir())
		tracker := Track(dir, "my server", func(string) {})
		tracker.Refused(refusedHost("a.test"))
		tracker.Save()
		const want = `{"version":1,"denials":[{"flag":"--allow-host","value":"a.test","count":1,"last":"2000-01-01T00:00:00Z"}]}` + "\n"
		if got, _ := os.ReadFile(pathOf(dir, "my server")); string(got) != want {
			t.Errorf("got %s", got)
		}
		_ = os.WriteFile(pathOf(dir, "my server"), []byte(`{"version":2}`), 0o600)
		if _, err := Recent(dir, "my server"); err == nil || !strings.Contains(err.Error(), "version 2") {
			t.Errorf("an unknown version: %v", err)
		}
	})
}

func TestArgumentsThatNamePaths(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	for _, name := range []string{"docs", "granted"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	read, write := AllowRead+" "+dir+"/docs", AllowWrite+" "+dir+"/docs"
	for arg, want := range map[string]string{
		dir + "/docs": read, "./docs": read, "~/docs": read, "--root=docs/": read, "file://" + dir + "/docs": read,
		"./docs/new.db": write, "./docs/my new.db": write, "/bin/sh script": "", "sqlite:///" + dir + "/docs/new.db": write,
		"/dev/zero": AllowWrite + " /dev/zero", "--log=/dev/stderr": "", "/dev/fd/1": "", "/proc/meminfo": "",
		"docs": "", "./granted": "", "--zone=America/New_York": "", "https://a.test/docs": "", "/mcp": "", "1.5": "", "": "",
	} {
		var notes []string
		tracker := Track("", "", func(note string) { notes = append(notes, note) })
		tracker.CheckSettings([]string{arg, arg}, nil, dir, func(path string) bool { return filepath.Base(path) == "granted" })
		if told := slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, "add "+want) }); told != (want != "") || len(notes) > 1+strings.Count(arg, "~") {
			t.Errorf("%q: %q", arg, notes)
		}
	}
}

func TestVariablesThatNamePaths(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	for _, name := range []string{"graph.jsonl", "granted"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const outside = "the path in V is outside the grants, so the sandbox does not have it.\nTo allow it, add "
	for variable, want := range map[string]string{
		"V=" + dir + "/graph.jsonl": outside + AllowRead + " " + dir + "/graph.jsonl\n" +
			"If it is to change the file, use --allow-write on its folder instead: most programs save by replacing a file.",
		"V=sqlite:///" + dir + "/new.db?key=hunter2": outside + AllowWrite + " " + dir,
		"V=~/granted": "the path in V is written with ~, which to the server is its private home; write the full path instead",
		"V=./granted": "", "V=sk.a/b": "", "TMPDIR=" + dir: "",
	} {
		var got string
		Track("", "", func(note string) { got += note }).CheckSettings(nil, []string{variable}, dir, func(path string) bool { return filepath.Base(path) == "granted" })
		if got != want {
			t.Errorf("%s: got %q, want %q", variable, got, want)
		}
	}
}
