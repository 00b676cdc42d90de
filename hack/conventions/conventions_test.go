// Package conventions tests the rules that hold for the project as a whole.
package conventions

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"postern/internal/testkit"
)

func goList(t *testing.T, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = testkit.Root(t)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	layer := map[string]int{"hack": 4, "cmd": 3, "broker": 2, "isolate": 1, "policy": 1, "spangate": 1, "audit": 1, "internal": 0, "packaging": 0}
	top := func(pkg string) string { return strings.Split(pkg, "/")[1] }
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		pkgs := strings.Fields(line)
		from, known := layer[top(pkgs[0])]
		if !known {
			t.Errorf("%s is in no layer", pkgs[0])
		}
		for _, pkg := range pkgs[1:] {
			if strings.HasPrefix(pkg, "postern/") && top(pkg) != top(pkgs[0]) && layer[top(pkg)] >= from {
				t.Errorf("%s imports %s", pkgs[0], pkg)
			}
		}
	}
}

func TestHeavyLibrariesStayOutOfPostern(t *testing.T) {
	heavy := regexp.MustCompile(`mcp-go|go-jose|prometheus|anthropic|openai|tree-sitter|testkit|^testing$`)
	for _, pkg := range goList(t, "-deps", "./cmd/postern") {
		if heavy.MatchString(pkg) {
			t.Errorf("cmd/postern links %s", pkg)
		}
	}
}

// Package unicode is the first after os, and nearly every other waits for it.
func TestSandboxInitIsForkedAheadOfOtherPackages(t *testing.T) {
	if slices.Contains(goList(t, "-deps", "./cmd/postern/internal/early"), "unicode") {
		t.Error("package early needs unicode, so it runs late and every launch is slower")
	}
}

// files returns the content of each file of the project whose name has a suffix.
func files(t *testing.T, suffix string) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(testkit.Root(t), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains([]string{".git", "dist"}, entry.Name()):
			return fs.SkipDir
		case strings.HasSuffix(path, suffix):
			var data []byte
			data, err = os.ReadFile(path)
			found[path] = string(data)
		}
		return err
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("no %s files: %v", suffix, err)
	}
	return found
}

func TestEveryTestThatTheDocsNameExists(t *testing.T) {
	defined := map[string]bool{}
	for _, text := range files(t, "_test.go") {
		for _, match := range regexp.MustCompile(`(?m)^func (\w+)\(`).FindAllStringSubmatch(text, -1) {
			defined[match[1]] = true
		}
	}
	for path := range files(t, ".txtar") {
		defined[filepath.Base(path)] = true
	}
	for path, text := range files(t, ".md") {
		for _, match := range regexp.MustCompile("`((?:Test|Fuzz)[A-Z]\\w+|\\w+\\.txtar)").FindAllStringSubmatch(text, -1) {
			if !defined[match[1]] {
				t.Errorf("%s names %s", path, match[1])
			}
		}
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for path, text := range files(t, ".md") {
		for _, match := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s links to %s", path, match[1])
			}
		}
	}
}
