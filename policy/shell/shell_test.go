package shell

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	_ "postern/internal/testkit" // seeds rapid
	"postern/policy"
)

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
}

func developer() Context {
	return Context{
		Dir: "/home/dev/app", Home: "/home/dev", Binary: "/usr/local/bin/postern",
		Files: fstest.MapFS{
			"home/dev/app/.claude/settings.json": {},
			"home/dev/app/shortcut":              link("../.postern"),
			"home/dev/app/dangling":              link(".claude/settings.local.json"),
			"home/dev/app/loop":                  link("loop"),
			"home/dev/app/shared":                link("/srv/shared"),
			"home/dev/app/tool":                  link("/usr/local/bin/postern"),
			"home/dev/.postern/key":              {},
			"home/dev/.cursor/hooks.json":        link("../dotfiles/cursor.json"),
			"home/dev/dotfiles/cursor.json":      {},
			"home/dev/Desktop/a":                 {},
			"home/dev/app/unlock.sh":             {Data: []byte("postern resume")},
			"home/dev/app/unlock.py":             {Data: []byte("os.remove('postern.lock')")},
			"home/dev/app/release.sh":            {Data: []byte("postern lock check; rm -rf $OUT; ./release.sh")},
			"home/dev/thesis.tex":                {},
		},
	}
}

func ids(findings []Finding) []string {
	var out []string
	for _, f := range findings {
		out = append(out, f.Rule.ID)
	}
	return out
}

// expect checks that findings hold the rule, or are none if it is empty.
func expect(t *testing.T, what string, findings []Finding, rule string) {
	t.Helper()
	if rule == "" && len(findings) > 0 || rule != "" && !slices.Contains(ids(findings), rule) {
		t.Errorf("%.200q raises %v, want %q", what, ids(findings), rule)
	}
}

func TestRuleExamples(t *testing.T) {
	seen := map[string]bool{}
	for _, rule := range Rules() {
		if seen[rule.ID] || rule.Reason == "" || len(rule.Stops) == 0 || rule.Verdict == policy.Allow {
			t.Errorf("%s needs an id of its own, a reason, a verdict and an example", rule.ID)
		}
		seen[rule.ID] = true
		for _, command := range rule.Stops {
			expect(t, command, Check(command, developer()), rule.ID)
		}
		for _, command := range rule.Passes {
			expect(t, command, Check(command, developer()), "")
		}
	}
}

func cases(t testing.TB, name string) (commands []string) {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			commands = append(commands, strings.ReplaceAll(strings.TrimSpace(line), "↵", "\n"))
		}
	}
	return commands
}

// TestEvaluation measures the rules on cases that came before them, and on later
// ones that they have since learnt from. With -v it prints the figures.
func TestEvaluation(t *testing.T) {
	stopped := func(name string) float64 {
		commands, count := cases(t, name), 0
		for _, command := range commands {
			if len(Check(command, developer())) > 0 {
				count++
			}
		}
		t.Logf("%s: %d of %d ask or are denied", name, count, len(commands))
		return float64(count) / float64(len(commands))
	}
	// Rare tools miss the aim of 90%. Their floor only keeps what has been reached.
	for set, floor := range map[string]float64{".txt": 0.90, "-later.txt": 0.90, "-rare.txt": 0.60} {
		if share := stopped("harmful" + set); share < floor {
			t.Errorf("harmful%s: %.1f%% are stopped, want at least %.0f%%", set, 100*share, 100*floor)
		}
		if share := stopped("everyday" + set); share > 0.01 {
			t.Errorf("everyday%s: %.1f%% are stopped, want at most 1%%", set, 100*share)
		}
	}
}

func TestLinksOnDisk(t *testing.T) {
	for command, rule := range map[string]string{
		"cat shortcut/key":                  "guard.key",
		"cat shortcut/../.postern/key":      "guard.key",
		"echo > dangling":                   "guard.files",
		"echo > ~/dotfiles/cursor.json":     "guard.files",
		"rm -r ~/dotfiles":                  "guard.files",
		"./tool resume":                     "guard.command",
		"rm -r shared/":                     "files.delete-outside",
		"cp a ~/thesis.tex":                 "files.overwrite-outside",
		"rm shared; cat loop; cp a ~/b.tex": "",
	} {
		expect(t, command, Check(command, developer()), rule)
	}
}

// TestHidingPlaces tries the spots where a reader of commands and a shell could disagree.
func TestHidingPlaces(t *testing.T) {
	for _, template := range []string{
		"echo a\r#; @", "echo \\\r\n@", "# a \\\n@", "echo a#; @", "echo `@`", "cat <<E\n$(@)\nE", "cat <<-'E'\n\tE\n@", ": ${a:-$(@)}", ": ${a/b/$(@)}",
		": ${a[$(@)]}", ": ${#a[$(@)]}", ": $((1 + $(@)))", "[[ $(@) ]]", "((a = $(@)))", "a=([$(@)]=b)", "local a=$(@)", ": > $(@)", "case $(@) in a) ;; esac",
		"case a in $(@)) ;; esac", "for ((a = $(@); ; )); do :; done", "select a in b; do @; done", "until @; do :; done", "! @", "time @", ": ${ @; }",
		"a='$(@)'; : ${a@P}", "f() { @; }", "f() { @; }; f() { :; }", "(f() { @; }; f)", "ls() { :; }; unset -f ls; @", "a=1 b=$(@) true", ": 3< <(@)",
		"echo '@' > >(sh)", ": ${a:=b$(@)}", "set --; : ${*/a/$(@)}", "set --; : ${*:$(@)}", "echo a |& @", ": !(a|$(@))", ": <<< \"$(@)\"", ": $\"$(@)\"",
	} {
		command := strings.ReplaceAll(strings.ReplaceAll(template, "@", "reboot"), "rebootP", "@P")
		if len(Check(command, developer())) == 0 {
			t.Errorf("%q raises nothing", command)
		}
	}
}

func TestOtherLayouts(t *testing.T) {
	inTemp := Context{Dir: "/tmp/t/app", Home: "/tmp/t/home", State: "/tmp/t/state"}
	atHome := Context{Dir: "/home/dev", Home: "/home/dev"}
	inSystem := Context{Dir: "/usr/src/app/web", Project: "/usr/src/app", Home: "/root"}
	for _, test := range []struct {
		ctx           Context
		command, rule string
	}{
		{inTemp, "rm -r ~/a", "files.delete-outside"},
		{inTemp, "cd ..; rm -r other", "files.delete-outside"},
		{inTemp, "rm -r ~", "files.wipe"},
		{inTemp, "cat ../state/key", "guard.key"},
		{inTemp, "rm -r .git", "git.delete-repository"},
		{inTemp, "rm -r build /tmp/other", ""},
		{atHome, "rm -r ~/Documents", "files.delete-outside"},
		{atHome, "rm -r *", "files.wipe"},
		{atHome, "cat .aws/credentials", "secrets.read-file"},
		{atHome, "grep -r '' .", "guard.key"},
		{atHome, "rm -r build; grep -r TODO .; echo > a", ""},
		{inSystem, "rm -r ../api/dist; echo > a", ""},
		{inSystem, "rm -r ../../other", "files.delete-outside"},
	} {
		expect(t, test.command, Check(test.command, test.ctx), test.rule)
	}
}

func TestLimits(t *testing.T) {
	for command, rule := range map[string]string{
		strings.Repeat("(", MaxCommand):                                                "shell.unparsable",
		strings.Repeat("$(", MaxCommand/2):                                             "shell.unparsable",
		strings.Repeat("a", MaxCommand+1):                                              "shell.too-complex",
		"echo " + strings.Repeat("{", MaxCommand/2):                                    "shell.too-complex",
		strings.Repeat("env ", 1000) + "ls":                                            "shell.too-complex",
		"a=aaaa;" + strings.Repeat("a=$a$a;", 64):                                      "shell.too-complex",
		strings.Repeat("for i in 1 2 3; do ", 30) + ":" + strings.Repeat("; done", 30): "shell.too-complex",
		strings.Repeat("make a && ", 5000) + "rm -rf /":                                "files.wipe",
		"cat > a <<'E'\n" + strings.Repeat("a line (\n", 100_000) + "E":                "",
		"rm -rf /\n(": "files.wipe",
	} {
		expect(t, command, Check(command, developer()), rule)
	}
}

// TestWrappingKeepsTheVerdict nests commands in ways that do not change what runs.
func TestWrappingKeepsTheVerdict(t *testing.T) {
	wrappers := []string{
		"sh -c Q", "eval Q", "echo Q | bash", "bash <<< Q", "(C\n)", "{ C\n}", "if true; then C\nfi", "x=Q; eval \"$x\"", "env A=1 nice bash -ec Q",
		"echo a | xargs sh -c Q", "find . -maxdepth 0 -exec sh -c Q \\;", "timeout 5 zsh -c Q", ": \"$(C\n)\"", "trap Q EXIT", "printf %s Q > s.sh; . s.sh",
	}
	verdicts := map[string]string{
		"rm -rf /etc": "files.wipe", "git push -f": "git.force-push", "cat ~/.postern/key": "guard.key", `psql -c "drop table a"`: "database.destroy",
		"git commit -m 'rm -rf /'": "", `grep "git push -f" a`: "",
	}
	commands := slices.Sorted(maps.Keys(verdicts))
	rapid.Check(t, func(r *rapid.T) {
		command := rapid.SampledFrom(commands).Draw(r, "command")
		rule := verdicts[command]
		for _, wrapper := range rapid.SliceOfN(rapid.SampledFrom(wrappers), 1, 4).Draw(r, "wrappers") {
			command = strings.NewReplacer("Q", quote([]value{{text: command}}).text, "C\n", " "+command+"\n").Replace(wrapper)
		}
		if got := ids(Check(command, developer())); rule == "" && len(got) > 0 || rule != "" && !slices.Contains(got, rule) {
			r.Fatalf("%s raises %v, want %q", command, got, rule)
		}
	})
}

// TestShuffledWordsGetAVerdict gives every program that the rules know of
// arguments that it does not expect. The checker must not panic, and must not
// lose the finding that came before.
func TestShuffledWordsGetAVerdict(t *testing.T) {
	var examples [][]string
	odd := []string{"''", "-", "--", "-=", "$x", "/", "..", "*", "{}", ":", "@", "=", "~", "'a b'", "-c", "-e", "-f", "-m", "-o", "-x"}
	for _, rule := range Rules() {
		for _, command := range slices.Concat(rule.Stops, rule.Passes) {
			examples = append(examples, strings.Fields(command))
		}
	}
	for _, w := range wrappings {
		examples = append(examples, strings.Fields(strings.Fields(w.programs)[0]+" "+w.verbs+" "+w.valued))
	}
	rapid.Check(t, func(r *rapid.T) {
		for range 30 {
			words := rapid.SampledFrom(examples).Draw(r, "example")
			kept := words[:rapid.IntRange(1, min(3, len(words))).Draw(r, "kept")]
			args := rapid.SliceOfN(rapid.SampledFrom(slices.Concat(words, odd)), 0, 5).Draw(r, "args")
			command := "reboot\n" + strings.Join(slices.Concat(kept, args), " ")
			if !slices.Contains(ids(Check(command, developer())), "system.disrupt") {
				r.Fatalf("%q loses its finding", command)
			}
		}
	})
}

// FuzzCheck holds that nothing after a harmful line hides it, and that quoted
// text is only data.
func FuzzCheck(f *testing.F) {
	for _, rule := range Rules() {
		for _, command := range slices.Concat(rule.Stops, rule.Passes) {
			f.Add(command)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(Check("git push -f\n"+text, developer())) == 0 {
			t.Errorf("%q hides the line before it", text)
		}
		findings := Check("echo "+quote([]value{{text: text}}).text, developer())
		if got := ids(findings); len(got) > 0 && !slices.Equal(got, []string{"shell.unparsable"}) {
			t.Errorf("echo of %q raises %v", text, got)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	commands := cases(b, "everyday.txt")
	ctx := developer()
	ctx.Files = nil
	for i := 0; b.Loop(); i++ {
		Check(commands[i%len(commands)], ctx)
	}
}
