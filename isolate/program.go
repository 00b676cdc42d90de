package isolate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"postern/internal/environ"
)

// Program is a command and the files that it needs in order to start.
type Program struct {
	Path string   // absolute path of the executable
	Args []string // the command line, from argument 0
	Name string   // the default server name; no two servers share one

	Show    []string // absolute paths, visible read-only
	Conceal []string // real paths beneath those that stay hidden unless granted
	Listed  []string // folders whose names must be readable, though not their files
	Bin     []string // folders to put first on PATH
	Env     []string // variables that the runtime needs inside a sandbox
}

// Resolve finds what argv runs when started in dir with env, which should be
// the caller's whole environment. It looks through version-manager shims and
// "#!" lines, and works out the runtime and the package to show.
func Resolve(argv []string, dir string, env []string) (Program, error) {
	if len(argv) == 0 || argv[0] == "" {
		return Program{}, errors.New("no command to run")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Program{}, err
	}
	r := resolver{dir: realPath(dir), env: env}
	r.from = r.dir
	_, r.homes = account(env)
	if r.Path, err = r.command(argv); err != nil {
		return Program{}, err
	}
	r.Args = slices.Clone(argv)
	if filepath.Base(argv[0]) == argv[0] && !isSoftware(r.Path) {
		r.Args[0] = r.Path // Python finds its library from argument 0
	}
	r.Name = r.name()
	r.listImportFolders()
	slices.Sort(r.Show)
	r.Show = slices.Compact(r.Show)
	return r.Program, nil
}

// resolver collects a Program while it follows a command line.
type resolver struct {
	Program
	dir   string // the real working folder
	from  string // where relative paths start: dir, until a shell line says cd
	env   []string
	homes []string

	scripts  []string // real paths of those that are run by path
	depth    int
	label    string   // the readable part of the name
	identity []string // what tells this server from every other
}

// command adds what argv needs, and returns the path of its executable.
func (r *resolver) command(argv []string) (string, error) {
	const deepest = 8
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > deepest {
		return "", fmt.Errorf("%s starts more than %d interpreters in a row", argv[0], deepest)
	}
	path, err := r.executable(argv[0])
	if err != nil {
		return "", err
	}
	name, args := commandName(path), argv[1:]
	head := readHead(path, 512)
	shebang := parseShebang(head)
	switch lang := languageOf(name); {
	case shebang != nil:
		err = r.interpreted(path, head, shebang)
		if lang != nil || isLauncher(name) {
			r.launched(name, args)
		}
	case name == "env":
		if wrapped := afterEnvOptions(args); len(wrapped) > 0 {
			_, err = r.command(wrapped)
		} else {
			r.identify(name, path)
		}
	case slices.Contains(wrappers, name) && slices.ContainsFunc(args, r.isCommand):
		_, err = r.command(args[slices.IndexFunc(args, r.isCommand):])
	case lang != nil:
		r.showRuntime(path, lang)
		r.interpret(path, lang, args)
	default:
		r.showBinary(path)
		r.identify(name, realPath(path))
		if isLauncher(name) || isSoftware(realPath(path)) && len(args) > 0 {
			r.launched(name, args)
		}
	}
	return path, err
}

// wrappers run the first command among their arguments.
var wrappers = []string{"nice", "nohup", "setsid", "stdbuf", "timeout"}

func (r *resolver) isCommand(word string) bool {
	_, err := r.lookPath(word, "")
	return err == nil
}

// interpreted follows a "#!" line, as far as a runtime or system software and
// no further. A command that can write its own script could otherwise name any
// file there, and have the next start show it.
func (r *resolver) interpreted(script string, head []byte, shebang []string) error {
	if wrapped := afterEnvOptions(shebang[1:]); filepath.Base(shebang[0]) == "env" && len(wrapped) > 0 {
		shebang = wrapped
	}
	if line, _, _ := bytes.Cut(head, []byte("\n")); bytes.HasSuffix(line, []byte(shebang[0]+"\r")) && !bytes.Contains(line, []byte(" -S")) {
		return fmt.Errorf("cannot run %s: its #! line ends in CRLF, and Linux takes the CR for part of the name; save it with LF, or start it with %s", script, shebang[0])
	}
	interpreter, err := r.lookPath(shebang[0], "")
	if err != nil {
		return err
	}
	if languageOf(commandName(interpreter)) == nil && !isSoftware(realPath(interpreter)) {
		r.identify(commandName(script), realPath(script))
		return nil
	}
	_, err = r.command([]string{interpreter, script})
	return err
}

// executable finds a command as a shell would, looks through a shim, and shows the result.
func (r *resolver) executable(name string) (string, error) {
	path, err := r.lookPath(name, "")
	if err != nil {
		return "", err
	}
	if path, err = r.unshim(path); err != nil {
		return "", err
	}
	r.Show = append(r.Show, path)
	if r.depth > 1 && filepath.Base(name) == name {
		r.putOnPath(path) // env or a shell will search for it again
	}
	return path, nil
}

func (r *resolver) putOnPath(program string) {
	if dir := filepath.Dir(program); !isSoftware(dir) && !slices.Contains(r.Bin, dir) {
		r.Bin = append(r.Bin, dir)
	}
}

// lookPath searches PATH, leaving out one folder. Like [exec.LookPath] it
// takes no program from a relative entry.
func (r *resolver) lookPath(name, except string) (string, error) {
	if filepath.Base(name) != name {
		path, err := exec.LookPath(absolute(name, r.from))
		if err != nil {
			return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
		}
		return path, nil
	}
	search := cmp.Or(environ.Get(r.env, "PATH"), os.Getenv("PATH"), defaultPath)
	for _, dir := range filepath.SplitList(search) {
		if filepath.IsAbs(dir) && filepath.Clean(dir) != except {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("cannot run %s: %w; install it or give its full path", name, exec.ErrNotFound)
}

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

func commandName(path string) string {
	name := filepath.Base(path)
	if runtime.GOOS == "windows" {
		return strings.ToLower(strings.TrimSuffix(name, filepath.Ext(name)))
	}
	return name
}

// readHead returns the first bytes of a regular file, or nil.
func readHead(path string, limit int) []byte {
	if !isFile(path) {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, limit)
	n, _ := file.Read(head)
	return head[:n]
}

// parseShebang returns the words of a script's "#!" line, or nil.
func parseShebang(head []byte) []string {
	rest, ok := bytes.CutPrefix(head, []byte("#!"))
	lines := strings.SplitN(string(rest), "\n", 3)
	words := strings.Fields(lines[0])
	if !ok || len(words) == 0 {
		return nil
	}
	// Where the path of Python is long or has spaces, pip and uv write a script
	// that is shell and Python at once: '''exec' "PYTHON" "$0" "$@"
	if len(lines) > 1 {
		if call, ok := strings.CutPrefix(lines[1], "'''exec' "); ok {
			python, _, _ := strings.Cut(call, ` "$0"`)
			if python = strings.Trim(python, `"'`); filepath.IsAbs(python) {
				return []string{python}
			}
		}
	}
	return words
}

// afterEnvOptions returns the command among the arguments of env(1).
func afterEnvOptions(args []string) []string {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
		if args[0] == "-u" && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}
