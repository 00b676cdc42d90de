package shell

import (
	"slices"
	"strings"
)

// wrapping describes programs that start the command in their arguments.
type wrapping struct {
	programs string
	verbs    string // one of these words comes first, if any are given
	valued   string // flags that take a value
	skip     int    // operands before the command
	source   string // flags whose value is shell source
	dir      string // flags whose value is the working folder
	writes   string // flags whose value is a file to write
	dashes   bool   // the command follows --
	joined   bool   // the operands are joined and given to a shell
	remote   bool   // the command runs on another machine
}

var wrappings = []wrapping{
	{programs: "env", valued: "-u --unset -C --chdir -S --split-string -a --argv0 -P", source: "-S --split-string", dir: "-C --chdir"},
	{programs: "sudo", valued: "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -r -t -T -U", dir: "-D --chdir"},
	{programs: "doas pkexec run0 gosu", valued: "-u -C --user"},
	{programs: "su runuser sg", valued: "-c --command -s --shell -u -g -G", source: "-c --command", dashes: true},
	{programs: "command builtin nohup setsid busybox toybox unbuffer chronic noglob nocorrect fakeroot torsocks catchsegv cross-env"},
	{programs: "exec", valued: "-a"},
	{programs: "time", valued: "-f --format -o --output", writes: "-o --output"},
	{programs: "nice ionice stdbuf caffeinate arch linux32 linux64", valued: "-n --adjustment -c --class -i -o -e -t -w"},
	{programs: "timeout", valued: "-k --kill-after -s --signal", skip: 1},
	{programs: "taskset chrt chroot faketime setarch", valued: "--userspec --groups", skip: 1},
	{programs: "flock", valued: "-w --timeout -E -c --command", source: "-c --command", skip: 1},
	{programs: "strace ltrace dtruss", valued: "-e -o -p -s -u -E -a -P -I -b", writes: "-o"},
	{programs: "valgrind prlimit numactl setpriv unshare firejail proot systemd-inhibit dbus-run-session ccache"},
	{programs: "nsenter", valued: "-t --target -S -G"},
	{programs: "systemd-run", valued: "-u --unit -p --property -E --setenv --on-calendar --uid --gid"},
	{programs: "xvfb-run proxychains proxychains4 sshpass rlwrap entr", valued: "-p -f -n -s -e"},
	{programs: "script", valued: "-c --command", source: "-c --command", skip: 1},
	{programs: "watch", valued: "-n --interval", joined: true},
	{programs: "watchexec", valued: "-e --exts -w --watch -i --ignore -f --filter", joined: true},
	{programs: "nodemon", valued: "-x --exec", source: "-x --exec", dashes: true},
	{programs: "screen", valued: "-S -c -p -X -r -x"},
	{programs: "tmux", verbs: "new new-session new-window neww split-window splitw run run-shell send send-keys", valued: "-s -n -t -c -e -x -y -l -F", joined: true},
	{programs: "gdb lldb", dashes: true},
	{programs: "perf", verbs: "stat record", valued: "-e -o -F -p -r"},
	{programs: "npx bunx pnpx uvx", valued: "-p --package -c --call --from --with --python --registry", source: "-c --call"},
	{programs: "npm pnpm yarn bun", verbs: "exec x dlx", valued: "-p --package -c --call -w --workspace --filter -C --dir", source: "-c --call"},
	{programs: "uv poetry pipenv pdm hatch rye pixi pipx conda mamba micromamba rustup", verbs: "run", valued: "-n --name -p --prefix --python --with --project --directory --group --extra --env-file --spec -e"},
	{programs: "bundle rbenv pyenv asdf composer opam stack cabal volta fnm", verbs: "exec"},
	{programs: "direnv", verbs: "exec", skip: 1},
	{programs: "mise rtx aws-vault chamber op doppler infisical dotenvx bws", verbs: "exec x run", dashes: true},
	{programs: "dotenv", valued: "-e -f -c -v"},
	{programs: "nix-shell", valued: "--run --command", source: "--run --command", dashes: true},
	{programs: "devbox", verbs: "run"},
	{programs: "wsl", valued: "-d --distribution -u --user --cd", joined: true},
	{programs: "railway", verbs: "run", valued: "-s --service -e --environment"},
	{programs: "kubectl oc k", verbs: "exec run debug rsh", dashes: true, remote: true},
	{programs: "lxc incus multipass", verbs: "exec", dashes: true, remote: true},
	{programs: "heroku", verbs: "run", valued: "-a --app -r --remote", joined: true, remote: true},
	{programs: "gcloud vagrant fly flyctl aws", verbs: "ssh execute-command", valued: "--command -c -C", source: "--command -c -C", dashes: true, remote: true},
	{programs: "ansible", valued: "-a --args", source: "-a --args", dashes: true, remote: true},
	{programs: "pssh parallel-ssh pdsh clush", valued: "-h -H -l -w -g -t -p", joined: true, remote: true},
	{programs: "adb", verbs: "shell", valued: "-s", joined: true, remote: true},
}

// wrapper follows a program into the command that it starts.
func (c *checker) wrapper(k call) (value, bool) {
	if out, ok := c.launcher(k); ok {
		return out, true
	}
	for i := range wrappings {
		w := &wrappings[i]
		if !listed(w.programs, k.name) {
			continue
		}
		args := k.args
		if w.verbs != "" {
			at := indexOf(args, w.verbs)
			if at < 0 || !w.dashes && len(leadingOptions(args[:at], w.valued).operands) > 0 {
				continue
			}
			c.destructiveVerb(call{k.name, args[:at]}) // the word may be only a name, as in "delete pod run"
			args = args[at+1:]
		}
		return c.unwrap(w, call{k.name, args}), true
	}
	return value{}, false
}

func (c *checker) unwrap(w *wrapping, k call) value {
	opts := leadingOptions(k.args, w.valued)
	argv := opts.operands
	if w.dashes {
		end := indexOf(k.args, "--")
		if end < 0 {
			end = len(k.args)
		}
		opts, argv = parseOptions(k.args[:end], w.valued), after(k.args, end+1)
	} else if w.skip > 0 {
		later := leadingOptions(after(argv, w.skip), w.valued)
		opts.flags, argv = append(opts.flags, later.flags...), later.operands
	}
	for _, file := range opts.values(w.writes) {
		c.access(Replace, file)
	}
	if !listed("command builtin", k.name) {
		defer c.subshell()()
	} else if opts.has("-v -V") {
		return value{text: c.which(opts.first()) + "\n"}
	}
	if w.remote {
		defer c.elsewhere(!listed("kubectl oc k heroku", k.name))()
	}
	for _, dir := range opts.values(w.dir) {
		c.changeDir([]value{dir})
	}
	for len(argv) > 0 && (argv[0].text == "-" || c.assignText(argv[0])) {
		argv = argv[1:]
	}
	if listed("sudo doas pkexec run0", k.name) && !opts.has("-l --list -v -k -K -V --version --help") && !routineAsRoot(argv) {
		c.report(&raisePrivileges, k.String())
	}
	if sources := opts.values(w.source); len(sources) > 0 {
		return c.child(join(append(sources, quote(argv)), " "), nil)
	}
	switch {
	case len(argv) == 0 && k.name == "env":
		return opaque(environment)
	case len(argv) == 0 && (opts.has("-s -i --shell --login") && k.name == "sudo" || k.name == "su" || k.name == "script" && c.stdin.known()):
		return c.shellOnInput(nil, false)
	case w.joined:
		return c.child(join(argv, " "), nil)
	case len(argv) > 0 && listed("npx bunx pnpx npm pnpm yarn bun uvx", k.name):
		if isURL(argv[0].text) || strings.HasPrefix(argv[0].text, "github:") {
			c.report(&runDownload, argv[0].text)
		}
		argv = slices.Clone(argv)
		argv[0].text = packageProgram(argv[0].text)
	}
	return c.run(argv)
}

// packageProgram names the program that an npm or PyPI package starts.
func packageProgram(name string) string {
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	for _, suffix := range []string{"/cli", "-cli", "-tools", "-code"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "@"), "aws-")
}

// launcher follows programs that start another by a convention of their own.
func (c *checker) launcher(k call) (value, bool) {
	switch {
	case len(k.args) < 2:
	case k.name == "go" && k.args[0].text == "run":
		if at := slices.IndexFunc(k.args, func(arg value) bool { return baseName(packageProgram(arg.text)) == "postern" }); at > 0 {
			return c.postern(call{"postern", k.args[at+1:]}), true
		}
	case k.name == "java" && k.args[0].text == "-jar":
		c.destructiveVerb(call{strings.TrimSuffix(programName(k.args[1].text), ".jar"), k.args[2:]})
	case k.name == "nix" && indexOf(k.args, "-c --command") > 0:
		return c.run(k.args[indexOf(k.args, "-c --command")+1:]), true
	case k.name == "salt" && indexOf(k.args, "cmd.run") >= 0:
		defer c.elsewhere(true)()
		return c.child(k.args[len(k.args)-1], nil), true
	case listed("hyperfine concurrently", k.name):
		opts := parseOptions(k.args, "-w --warmup -r --runs -n --names -c --export-json --export-markdown --export-csv")
		for _, source := range opts.operands {
			c.child(source, nil)
		}
		return opaque(0), true
	case listed("yarn pnpm bun", k.name) && listed("prisma rimraf wrangler vercel cdk supabase firebase sequelize typeorm knex drizzle-kit lerna changeset serverless", k.args[0].text):
		return c.run(k.args), true
	}
	return value{}, false
}

// elsewhere moves the walk to another machine until the function it returns is
// called. A login starts in a home folder, where nothing is the agent's to
// change; a container starts in what stands for the project.
func (c *checker) elsewhere(login bool) func() {
	leave, saved := c.subshell(), c.site
	c.disk, c.onDisk = nil, map[string]diskEntry{}
	if login {
		c.project, c.scope.dir = "/"+anyDepth, place{path: c.home, spelt: c.home}
	}
	return func() { leave(); c.site = saved }
}

// routineRootCommands only look, or install from the system's own sources.
var routineRootCommands = []string{
	"ls|cat|head|tail|grep|less|stat|du|df|wc|lsof|ss|netstat|ps|dmesg|journalctl|lsblk|blkid|lshw|dmidecode|true|whoami|id|ldconfig",
	"apt|apt-get|dnf|yum|zypper|apk|snap|port update|install|add|upgrade|list|search|show|info|clean !*.deb !*.rpm !--dangerous",
	"pacman -S", "systemctl status|start|restart|reload|daemon-reload|is-*|list-*|show|cat", "service * status|start|restart|reload",
	"nginx -t", "docker ps|images|logs|build|pull|info|version|inspect", "fdisk|parted -l", "ufw status", "iptables -L|-S",
}

func routineAsRoot(argv []value) bool {
	if len(argv) == 0 || strings.Contains(argv[0].text, "/") && !fits("/usr/* /bin/* /sbin/*", argv[0].text) {
		return false
	}
	k := call{programName(argv[0].text), argv[1:]}
	return slices.ContainsFunc(routineRootCommands, k.matches)
}
