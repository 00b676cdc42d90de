package isolate

import (
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/userpath"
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
		inline:    []string{"-e", "--eval", "-p", "--print", "-pe", "eval"},
		valued:    []string{"-C", "--conditions", "--env-file", "--env-file-if-exists", "--title", "--input-type", "--disable-warning", "--config", "--tsconfig"},
		preload:   []string{"-r", "--require", "--import", "--loader", "--experimental-loader"},
		verbs:     []string{"run"},
		code:      []string{"*.js", "*.mjs", "*.cjs", "*.jsx", "*.ts", "*.mts", "*.cts", "*.tsx", "*.node", "*.wasm", "*.js.map", "tsconfig.json"},
		manifests: []string{"package.json", "deno.json"},
	},
	{
		name: "python", commands: []string{"python", "pypy"},
		inline: []string{"-c"}, valued: []string{"-W", "-X", "-m"},
		code:      []string{"*.py", "*.so"},
		manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"},
	},
	{
		name: "shell", commands: []string{"sh", "bash", "dash", "zsh", "ksh", "ash"},
		inline: []string{"-c", "-s"}, valued: []string{"-o", "-O"},
		code: []string{"*.sh", "*.bash"},
	},
	{
		name: "ruby", commands: []string{"ruby"}, inline: []string{"-e"}, valued: []string{"-I", "-r"},
		code: []string{"*.rb"}, manifests: []string{"Gemfile"},
	},
	{name: "perl", commands: []string{"perl"}, inline: []string{"-e", "-E"}, valued: []string{"-I", "-M", "-m"}, code: []string{"*.pl", "*.pm"}},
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

// option returns the option that args starts with, its value if it takes one,
// and what follows that value. Of a cluster such as -uc, it is the first letter that takes one.
func (l *language) option(args []string) (name, value string, rest []string) {
	valued := slices.Concat(l.inline, l.valued, l.preload)
	name, value, joined := strings.Cut(args[0], "=")
	if letters, short := strings.CutPrefix(args[0], "-"); short && !strings.HasPrefix(letters, "-") && !slices.Contains(valued, args[0]) {
		if i := strings.IndexFunc(letters, func(c rune) bool { return slices.Contains(valued, "-"+string(c)) }); i >= 0 {
			name, value = "-"+letters[i:i+1], letters[i+1:]
			joined = value != "" && l.name != "shell" // there, more letters follow
		}
	}
	if rest = args[1:]; !joined && len(rest) > 0 && slices.Contains(valued, name) {
		return name, rest[0], rest[1:]
	}
	return name, value, rest
}

// interpret follows the arguments of an interpreter to the code that it runs.
func (r *resolver) interpret(interpreter string, lang *language, args []string) {
	for next := args; len(next) > 0; {
		option, value, rest := lang.option(next)
		switch {
		case slices.Contains(lang.inline, option):
			r.identify(lang.name, value)
			if lang.name == "shell" && option == "-c" {
				r.shellCommands(value)
			} else if lang.name == "node" {
				r.showDependencies(r.from, "", lang)
			}
			return
		case lang.name == "python" && option == "-m":
			r.pythonModule(interpreter, value, rest)
			return
		case slices.Contains(lang.preload, option):
			if path := absolute(value, r.from); isFile(path) {
				r.showCode(path, lang)
			}
		case option == "-":
			rest = nil // the program is on standard input
		case strings.HasPrefix(option, "-"), slices.Contains(lang.verbs, option):
		default:
			if script := r.findScript(next[0], lang); script != "" {
				r.scripts = append(r.scripts, realPath(script))
				r.script(script, lang)
				return
			}
			rest = nil // what follows is no script, whatever it names
		}
		next = rest
	}
	r.identify(lang.name, append([]string{interpreter, r.dir}, args...)...)
}

// findScript returns the file that an interpreter runs when given arg, or "".
func (r *resolver) findScript(arg string, lang *language) string {
	path := absolute(arg, r.from)
	candidates := []string{path}
	switch lang.name {
	case "node":
		main := filepath.Join(path, readManifest(path).Main)
		if !userpath.Within(main, path) {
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
		for _, other := range r.showMentionedRuntimes(string(readHead(path, 16<<10))) {
			r.showEntries(filepath.Dir(realPath(path)), other.code...)
		}
	}
}
