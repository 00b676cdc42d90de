package isolate

import (
	"path/filepath"
	"slices"
	"strings"
)

// language is how one family of interpreters is called and keeps its code.
type language struct {
	name      string
	commands  []string // without a version at the end
	inline    []string // options whose value is the program itself
	valued    []string // other options that take the next argument
	preload   []string // options whose value is more code to load
	verbs     []string // words that may precede the script
	code      []string // patterns of code files
	manifests []string // files that mark the top of a package
}

var languages = []language{
	{
		name: "node", commands: []string{"node", "nodejs", "bun", "deno", "tsx", "ts-node"},
		inline:    []string{"-e", "--eval", "-p", "--print", "eval"},
		valued:    []string{"-C", "--conditions", "--env-file", "--env-file-if-exists", "--title", "--input-type", "--disable-warning", "--config", "--tsconfig"},
		preload:   []string{"-r", "--require", "--import", "--loader", "--experimental-loader"},
		verbs:     []string{"run"},
		code:      []string{"*.js", "*.mjs", "*.cjs", "*.jsx", "*.ts", "*.mts", "*.cts", "*.tsx", "*.node", "*.wasm", "*.js.map", "tsconfig.json"},
		manifests: []string{"package.json", "deno.json"},
	},
	{
		name: "python", commands: []string{"python", "pypy"},
		inline: []string{"-c"}, valued: []string{"-W", "-X"},
		code:      []string{"*.py", "*.so"},
		manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"},
	},
	{
		name: "shell", commands: []string{"sh", "bash", "dash", "zsh", "ksh", "ash"},
		inline: []string{"-c", "-ec", "-lc", "-euc", "-xc"}, valued: []string{"-o", "-O", "-eo", "-euo"},
		code: []string{"*.sh", "*.bash"},
	},
	{
		name: "ruby", commands: []string{"ruby"}, inline: []string{"-e"}, valued: []string{"-I", "-r"},
		code: []string{"*.rb"}, manifests: []string{"Gemfile"},
	},
	{name: "perl", commands: []string{"perl"}, inline: []string{"-e", "-E"}, valued: []string{"-I"}, code: []string{"*.pl", "*.pm"}},
	{
		name: "php", commands: []string{"php"}, inline: []string{"-r"}, valued: []string{"-d", "-c"},
		code: []string{"*.php"}, manifests: []string{"composer.json"},
	},
	{name: "java", commands: []string{"java"}, valued: []string{"-cp", "-classpath", "--add-opens"}, code: []string{"*.jar"}},
	{name: "dotnet", commands: []string{"dotnet"}, code: []string{"*.dll", "*.runtimeconfig.json", "*.deps.json"}},
}

// languageOf returns the language that a command such as python3.13t interprets, or nil.
func languageOf(command string) *language {
	if digit := strings.IndexAny(command, "0123456789"); digit >= 0 {
		if strings.Trim(command[digit:], "0123456789.t") != "" {
			return nil
		}
		command = command[:digit]
	}
	for i := range languages {
		if slices.Contains(languages[i].commands, command) {
			return &languages[i]
		}
	}
	return nil
}

// interpret follows the arguments of an interpreter to the code that it runs.
func (r *resolver) interpret(interpreter string, lang *language, args []string) {
	for rest := args; len(rest) > 0; rest = rest[1:] {
		option, value, joined := strings.Cut(rest[0], "=")
		if !joined && len(rest) > 1 {
			value = rest[1]
		}
		switch {
		case slices.Contains(lang.inline, option):
			r.identify(lang.name, value)
			if lang.name == "shell" {
				r.shellCommands(value)
			}
			return
		case lang.name == "python" && option == "-m":
			r.pythonModule(interpreter, value, rest[min(2, len(rest)):])
			return
		case slices.Contains(lang.preload, option):
			if path := absolute(value, r.dir); isFile(path) {
				r.showCode(path, lang)
			}
			fallthrough
		case slices.Contains(lang.valued, option):
			if !joined && len(rest) > 1 {
				rest = rest[1:]
			}
		case strings.HasPrefix(option, "-"), slices.Contains(lang.verbs, option):
		default:
			if script := r.findScript(rest[0], lang); script != "" {
				r.scripts = append(r.scripts, realPath(script))
				r.script(script, lang)
				return
			}
			rest = rest[len(rest)-1:] // what follows is no script, whatever it names
		}
	}
	r.identify(lang.name, append([]string{interpreter, r.dir}, args...)...)
}

// findScript returns the file that an interpreter runs when given arg, or "".
func (r *resolver) findScript(arg string, lang *language) string {
	path := absolute(arg, r.dir)
	candidates := []string{path}
	switch lang.name {
	case "node":
		main := filepath.Join(path, readManifest(path).Main)
		if !within(main, path) {
			main = path
		}
		candidates = append(candidates, path+".js", main, main+".js", filepath.Join(main, "index.js"))
	case "python":
		candidates = append(candidates, filepath.Join(path, "__main__.py"))
	}
	if i := slices.IndexFunc(candidates, isFile); i >= 0 {
		return candidates[i]
	}
	return ""
}

// script records path as the code that the command runs.
func (r *resolver) script(path string, lang *language) {
	root := r.showCode(path, lang)
	r.identify(scriptLabel(realPath(path), root), realPath(path))
	if lang.name == "shell" && !isSoftware(realPath(path)) {
		r.showMentionedRuntimes(string(readHead(path, 16<<10)))
	}
}

// shellCommands follows the plain calls in a "sh -c" line that start a
// server's code. Whatever it cannot read needs a grant.
func (r *resolver) shellCommands(line string) {
	r.showMentionedRuntimes(line)
	for call := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune(";&|\n", c) }) {
		words := afterEnvOptions(strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(call)))
		execs := len(words) > 1 && words[0] == "exec"
		if execs {
			words = words[1:]
		}
		if len(words) > 0 && (execs || languageOf(filepath.Base(words[0])) != nil) {
			_, _ = r.command(words) // the shell reports a command that is missing
		}
	}
}

// showMentionedRuntimes lets a shell wrapper find the Node or Python that it names.
func (r *resolver) showMentionedRuntimes(text string) {
	words := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\n;&|()\"'`", c) })
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if lang := languageOf(word); lang != nil && lang.name != "shell" {
			if path, err := r.executable(word); err == nil {
				r.showRuntime(path, lang)
			}
		}
	}
}
