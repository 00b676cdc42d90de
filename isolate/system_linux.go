package isolate

import (
	"fmt"
	"os"
	"slices"
)

// settings are the parts of /etc that ordinary programs need. The rest is left
// out: root owns the secrets in there, and a root caller's command is root.
var settings = []string{
	"ld.so.cache", "ld-musl*", "alternatives", // finding libraries and programs
	"localtime", "timezone", "os-release", "mime.types", "protocols", "services", "fonts",
	"ca-certificates", "crypto-policies",
	"python3*", "java*", "php*", "chromium*", // runtimes that keep parts of themselves here
}

// trustStores are the public parts of the folders that also hold private keys.
var trustStores = []string{
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf", "/var/lib/ca-certificates",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
}

// systemSecrets stay hidden under a grant of / or /etc.
var systemSecrets = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private",
}

// rootOnlyProcFiles tell about the whole machine, and ask for no capability.
var rootOnlyProcFiles = []string{"kpagecgroup", "kpagecount", "kpageflags", "slabinfo", "timer_list", "vmallocinfo"}

const hostname = "postern"

// addSystem adds what every sandbox sees.
func (l *layout) addSystem() {
	for _, path := range slices.Concat(systemFolders, trustStores, []string{"/sys/devices/system/cpu"}) {
		l.show(path)
	}
	if etc, err := os.Open("/etc"); err == nil {
		names, _ := etc.Readdirnames(-1)
		etc.Close()
		for _, name := range names {
			if matchesAny(name, settings) {
				l.show("/etc/" + name)
			}
		}
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if exists("/dev", name) {
			l.add(mount{kind: mountDevice, path: "/dev/" + name})
		}
	}
	if l.tier == Full {
		l.addPrivateSystem()
		return
	}
	for _, path := range []string{
		"/proc", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts",
		"/etc/apache2/mime.types", "/etc/httpd/conf/mime.types", // Python fails if these exist and cannot be read
	} {
		l.show(path)
	}
	if l.openNetwork {
		l.show("/etc/resolv.conf")
		l.show("/etc/gai.conf")
	}
}

// addPrivateSystem adds the parts of which the full tier has its own.
func (l *layout) addPrivateSystem() {
	uid, gid := os.Geteuid(), os.Getegid()
	for _, m := range []mount{
		{mountEmpty, "/", ""},
		{mountEmpty, "/dev", ""},
		{mountProc, "/proc", ""},
		{mountTemp, "/tmp", ""},
		{mountTemp, "/dev/shm", ""},
		{mountPts, "/dev/pts", ""},
		{mountLink, "/dev/ptmx", "pts/ptmx"},
		{mountLink, "/dev/fd", "/proc/self/fd"},
		{mountLink, "/dev/stdin", "/proc/self/fd/0"},
		{mountLink, "/dev/stdout", "/proc/self/fd/1"},
		{mountLink, "/dev/stderr", "/proc/self/fd/2"},
		{mountFile, "/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", l.user, uid, gid, l.home)},
		{mountFile, "/etc/group", fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", l.user, gid)},
		{mountFile, "/etc/hosts", "127.0.0.1 localhost " + hostname + "\n::1 localhost\n"},
		{mountFile, "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
	} {
		l.add(m)
	}
	if l.kinds["/"] != mountEmpty {
		l.add(mount{kind: mountEmpty, path: "/sys"}) // root can write to it without any capability
	}
	masked := []string{"keys"}
	if uid == 0 {
		masked = append(masked, rootOnlyProcFiles...)
	}
	for _, name := range masked {
		if exists("/proc", name) {
			l.add(mount{kind: mountNoFile, path: "/proc/" + name})
		}
	}
}
