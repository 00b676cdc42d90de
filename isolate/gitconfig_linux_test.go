package isolate

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/testkit"
)

func FuzzGitSettingsAgreeWithGit(f *testing.F) {
	testkit.Need(f, "git")
	for _, text := range []string{
		"[core]\n\thooksPath = \"tools/#1; hooks\" # shared\n", "[Core] HooksPath=a b \r\n", "[core]\nbare\nhookspath = a\\\n/b\\t",
		"[alias]\nx = \"a\\\n[core] hookspath = b\"\n; [core]\nhookspath = c", "[includeIf \"gitdir:a]#\"]\n[core]\n#hookspath = a\nhookspath = \\\\",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		git := exec.Command("git", "config", "--file=-", "--null", "core.hookspath")
		git.Stdin = strings.NewReader(text)
		out, err := git.Output()
		// Versions of git differ in the other blanks.
		if err != nil || len(out) == 1 || strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\x00\r\v\f\ufeff") {
			return
		}
		want, found := strings.ReplaceAll(strings.TrimSuffix(string(out), "\x00"), "\t", " "), false
		for key, value := range gitSettings(text) {
			found = found || key == "core.hookspath" && strings.ReplaceAll(value, "\t", " ") == want
		}
		if !found {
			t.Errorf("git reads %q; got %q", want, maps.Collect(gitSettings(text)))
		}
	})
}

func TestGitConfigIsFollowedThroughItsIncludes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"repo/.git/config": "[include]\npath = ../team\n[submodule \"a\"]\npath = lib",
		"repo/team":        "\ufeff[core]\nhooksPath = hooks\n[includeIf \"gitdir:/\"]\npath = ~/own\npath = team",
		"home/own":         "[core] hooksPath = ~/hooks",
	} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	want := []string{dir + "/repo/team", dir + "/repo/hooks", dir + "/home/own", dir + "/home/hooks"}
	if got := namedByGitConfig(dir+"/repo/.git/config", dir+"/home"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
