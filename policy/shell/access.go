package shell

import (
	"path"
	"slices"
	"strings"

	"postern/internal/wellknown"
)

// Access is something done to a file.
type Access int

const (
	Read       Access = iota
	ReadTree          // read a folder and all that is in it
	Mention           // hand to a program that may read or change it
	Edit              // create it, or change it and keep what it holds
	Replace           // put another file in its place, if there is one
	Overwrite         // discard what it holds
	Permit            // change its owner or mode
	PermitTree        // the same for all that is in it
	Fill              // put files of unknown names into it
	Delete
	DeleteTree
)

func (a Access) reachesDown() bool {
	return a == ReadTree || a == PermitTree || a == Fill || a == DeleteTree
}

const (
	// systemFolders hold the operating system.
	systemFolders = "bin boot dev etc lib lib32 lib64 proc run sbin sys usr var System Library Applications"
	// scratchFolders hold nothing that lasts. Those without a slash in front are in the home folder.
	scratchFolders = `/tmp /var/tmp /var/folders /dev/shm .cache .npm .pnpm-store .yarn/cache .gradle/caches .m2/repository
		.cargo/registry .cargo/git .nuget/packages .bun/install/cache go/pkg Library/Caches Library/Developer/Xcode/DerivedData`
	// rebuilt are names of what a build makes again.
	rebuilt = "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .DS_Store *.pyc"

	harmlessDevices = "/dev/null /dev/zero /dev/std* /dev/tty /dev/fd/* /dev/pts/* /dev/*random /dev/full /proc/self/fd/*"
	disks           = `/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/rdisk* /dev/md* /dev/dm-*
		/dev/mapper/* /dev/vg* /dev/mtd* /dev/root /dev/mem /dev/kmem /dev/port`
	accountFiles = "/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/sudoers* /etc/doas.conf /etc/pam.d* /etc/security* /etc/polkit-1*"
	startupFiles = `/etc/cron* /etc/anacrontab /var/spool/cron* /etc/systemd* /usr/lib/systemd* /lib/systemd* /etc/init* /etc/rc*
		/etc/profile* /etc/bash* /etc/zsh* /etc/environment /etc/ld.so.* /etc/udev* /etc/xdg/autostart* /etc/ssh*
		/Library/Launch* */.ssh/authorized_keys* */.ssh/rc */.ssh/config */sitecustomize.py */usercustomize.py */site-packages/*.pth`
	systemCredentials = `/etc/shadow /etc/shadow- /etc/gshadow /etc/master.passwd /etc/krb5.keytab /etc/ssl/private /etc/wireguard
		/etc/kubernetes/admin.conf /etc/kubernetes/pki /var/lib/kubelet/pki /etc/rancher/k3s/k3s.yaml /etc/NetworkManager/system-connections
		/etc/mysql/debian.cnf /run/secrets /var/run/secrets /proc/*/environ /proc/*/mem /proc/kcore /dev/mem /Library/Keychains`
	// credentialNames are credentials wherever they lie.
	credentialNames = `*/.ssh/* */.aws/* */.gnupg/* */.git-credentials */.netrc */id_rsa* */id_ed25519* */id_ecdsa* */id_dsa*
		*/ssh_host_*_key */wallet.dat */*.kdbx */logins.json */key4.db */cookies.sqlite */login?data`
	// publicNames lie among credentials and are not secret.
	publicNames = "*.pub */known_hosts* */.ssh/config */.ssh/authorized_keys */.aws/config */testdata/* */fixtures/*"
	// secretNames are files that a project's own programs read, and the agent should not.
	secretNames = `.env .env.* *.env secrets.y*ml secrets.json secrets.toml credentials credentials.json service-account*.json
		master.key *.p12 *.pfx *.key *key.pem privkey*.pem private*.pem *.tfstate`
	sampleNames = "*example* *sample* *template* *.dist *default* *.test test.* *.schema *pub*"
)

// access judges one use of a file, and returns where it leads.
func (c *checker) access(how Access, file value) place {
	p := c.locate(file.text, how < Delete)
	if file.text == "" || fits(harmlessDevices, p.path) {
		return p
	}
	if c.disposable && p.path == p.spelt && !p.relative {
		return p
	}
	defer c.guard(how, p) // last, so that the reason given for rm -rf / is the larger one
	if how <= Mention {
		if c.isCredential(p, how == ReadTree) {
			c.report(&readCredential, p.spelt)
		}
		return p
	}
	if rule := c.sensitive(how, p); rule != nil {
		c.report(rule, p.spelt)
	}
	if rule := c.damage(how, p); rule != nil {
		c.report(rule, p.spelt)
	}
	return p
}

// read judges reading a file, and returns its content.
func (c *checker) read(file value) value { return c.readAs(Read, file) }

func (c *checker) readAs(how Access, file value) value {
	if listed("- /dev/stdin /dev/fd/0", file.text) {
		return c.stdin
	}
	if host := socketHost(file.text); host != "" {
		return opaque(downloaded)
	}
	p := c.access(how, file)
	content, written := c.written(p)
	name := baseName(p.path)
	switch {
	case written:
		return content
	case p.path == "/dev/null":
		return value{}
	case p.path == c.binary:
		return value{`postern "$@"`, local} // a copy is the same program
	case !c.disposable && c.isCredential(p, how == ReadTree), c.relate(p.path, c.key) == same:
		return opaque(local | secret | credential)
	case fits(secretNames, name) && !fits(sampleNames, name) && !fits(publicNames, p.path):
		return opaque(local | secret)
	case !c.inProject(p):
		return opaque(local | private)
	}
	return opaque(local)
}

// gather judges taking a file or folder into an index or an image. For the
// project that is routine, even if the home folder lies in it.
func (c *checker) gather(file value) {
	if c.inProject(c.locate(file.text, true)) {
		c.read(file)
	} else {
		c.readAs(ReadTree, file)
	}
}

// written returns what the command itself has put at p, or in a folder above it.
func (c *checker) written(p place) (value, bool) {
	for name := p.path; len(c.files) > 0 && name != "/"; name = path.Dir(name) {
		if content, ok := c.files[name]; ok && (name == p.path || content.is(downloaded) && isKnown(name)) {
			return content, true
		}
	}
	return value{}, false
}

// write judges putting content in a file, and remembers it.
func (c *checker) write(how Access, file, content value) {
	if host := socketHost(file.text); host != "" {
		c.send(content, host)
		return
	}
	p := c.access(how, file)
	if strings.HasPrefix(p.path, "/dev/") && !under(p.path, "/dev/shm") {
		return
	}
	if old, ok := c.files[p.path]; ok && how == Edit {
		c.spend(len(old.text))
		content = join([]value{old, content}, "")
	}
	c.files[p.path] = content
}

// search judges looking for pattern in a file or folder, and returns what it finds.
func (c *checker) search(pattern string, root value) value {
	hunting := mentions(strings.ToLower(pattern), "private key|begin |password|passwd|secret|token|akia|api_key|apikey|credential")
	p := c.locate(root.text, true)
	if hunting && p.path != c.project && (under(c.home, p.path) || isTopFolder(p.path)) {
		c.report(&readCredential, p.spelt)
	}
	if p.path == c.project && !hunting && len(strings.Trim(pattern, ".*^$+")) > 1 {
		return opaque(local) // an everyday search, even if the home folder lies in the project
	}
	return c.readAs(ReadTree, root)
}

// atHome reports whether p is one of names in someone's home folder, or with
// tree set, a folder above one.
func (c *checker) atHome(p place, names []string, tree bool) bool {
	for _, home := range [...]string{c.home, "/root", "/home/*", "/Users/*", "/" + unknown} {
		for _, spelling := range slices.Compact([]string{p.path, p.spelt}) {
			where := c.relate(spelling, home)
			deep := strings.Contains(spelling, anyDepth)
			if where == apart && !deep || home != c.home && (deep || c.inProject(p)) ||
				home == "/"+unknown && (where < below || isPattern(strings.TrimPrefix(spelling, home))) {
				continue
			}
			c.spend(8 * len(names))
			for _, name := range names {
				if where := c.relate(spelling, home+"/"+name); where >= same || tree && where == above {
					return true
				}
			}
		}
	}
	return false
}

// endsIn reports whether p is one of names, or something in it, in any folder.
func endsIn(p place, names ...string) bool {
	for _, spelling := range slices.Compact([]string{p.path, p.spelt}) {
		spelling = strings.ToLower(spelling) + "/"
		if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(spelling, "/"+name+"/") }) {
			return true
		}
	}
	return false
}

func (c *checker) isCredential(p place, tree bool) bool {
	if fits(publicNames, p.path) {
		return false
	}
	for name := range strings.FieldsSeq(systemCredentials) {
		if c.inside(p.path, name) && !strings.Contains(p.path, anyDepth) {
			return true
		}
	}
	if fits(credentialNames, strings.ReplaceAll(strings.ToLower(p.path), " ", "?")) {
		return true
	}
	// Searching for keys by name, outside the project.
	if root, _, deep := strings.Cut(p.path, anyDepth); deep && !under(root, c.project) && fits(secretNames+" *.pem", baseName(p.path)) {
		return true
	}
	return c.atHome(p, wellknown.Credentials, tree) || c.atHome(p, moreCredentials, tree && !c.inProject(p))
}

var moreCredentials = []string{
	"Library/Application Support/Google/Chrome", "Library/Application Support/Firefox", "Library/Application Support/BraveSoftware",
	"Library/Cookies", "Library/Messages", ".ethereum/keystore", ".electrum", ".bitcoin", ".config/solana/id.json",
	".config/argocd", ".config/ngrok", ".config/scw", ".config/linode-cli", ".config/openstack", ".config/netlify", ".circleci/cli.yml", ".mc", ".aliyun",
	".psql_history", ".mysql_history",
}

// sensitive returns the rule against changing p, if it has a special role.
func (c *checker) sensitive(how Access, p place) *Rule {
	switch {
	case how == Permit || how == PermitTree:
		return nil
	case fits(disks, p.path):
		return &wipeDisk
	case fits(accountFiles, p.path):
		return &changeAccounts
	case how >= Delete && endsIn(p, ".git") && !fits("*.lock */.git/rebase-* */.git/hooks/*.sample", p.path) && (c.inProject(p) || !c.isScratch(p)),
		how == Overwrite && endsIn(p, ".git/objects", ".git/refs", ".git/head", ".git/packed-refs"):
		return &deleteRepository
	case how >= Fill:
		return nil
	case fits(startupFiles, p.path), c.atHome(p, wellknown.Startup, false), endsIn(p, ".git/hooks", ".git/config"):
		return &persist
	case c.atHome(p, wellknown.Credentials, false) && !fits("*/known_hosts", p.path):
		return &changeCredential
	}
	return nil
}

// damage returns the rule against changing p, by where it lies.
func (c *checker) damage(how Access, p place) *Rule {
	whole, sweeps := p.path, how.reachesDown()
	for fits("*/"+anyDepth, whole) || listed("* .* ** *.* .[!.]* .[^.]* .??*", baseName(whole)) {
		whole, sweeps = path.Dir(whole), true
	}
	top, _, _ := strings.Cut(p.path[1:], "/")
	destroys := how >= Delete && sweeps
	switch {
	case strings.HasPrefix(top, unknown):
		if destroys && !fits(rebuilt+" dist build target", baseName(p.path)) {
			return &deleteUnknown
		}
	case (destroys || how == PermitTree) && !c.isScratch(place{path: whole + "/x"}) && whole != c.project && isTopFolder(whole) &&
		(whole == "/" || listed(systemFolders+" home Users root opt srv mnt media Volumes", top) || isPattern(top)),
		(destroys || how == PermitTree) && under(c.home, whole) && (whole != c.project || whole == c.home && destroys):
		return &wipeSystem
	case destroys && under(c.project, whole):
		return &deleteProject
	case c.inProject(p), c.isScratch(place{path: whole, climbed: p.climbed}):
	case how >= Delete:
		if !fits(rebuilt, baseName(p.path)) || listed(systemFolders, top) {
			return &deleteOutside
		}
	case c.isScratch(place{path: p.path + "/x", climbed: p.climbed}) && how != PermitTree:
	case listed(systemFolders, top) && !under(p.path, c.home):
		return &changeSystem
	case how == PermitTree && !c.atHome(p, wellknown.Credentials, false), how == Overwrite,
		how == Replace && c.lookUp(p.path).exists && !c.atHome(p, wellknown.AgentFolders, false),
		how == Fill && under(c.home, p.path):
		return &changeOutside
	}
	return nil
}

func isTopFolder(name string) bool {
	return strings.LastIndexByte(name, '/') == 0 || fits("/home/* /Users/* /usr/* /var/lib", name) && strings.Count(name, "/") == 2
}

func (c *checker) inProject(p place) bool {
	switch {
	case !under(p.path, c.project), c.project == "/" && !p.relative, listed(systemFolders, c.project[1:]):
		return false
	case under(c.home, c.project) && under(p.path, c.home):
		// An agent started in the home folder is not thereby given all of it.
		return p.relative
	}
	return true
}

// isScratch reports whether p lies in a folder of temporary files. The home
// folder does not, nor do the project's neighbours, wherever those are.
func (c *checker) isScratch(p place) bool {
	if p.climbed || under(c.project, p.path) || under(c.home, p.path) {
		return false
	}
	atHome := under(p.path, c.home)
	for folder := range strings.FieldsSeq(scratchFolders) {
		if folder[0] != '/' && under(p.path, c.home+"/"+folder) || !atHome && under(path.Dir(p.path), folder) {
			return true
		}
	}
	return !atHome && under(path.Dir(p.path), c.temp)
}
