package isolate_test

import (
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"postern/internal/testkit"
	"postern/isolate"
)

// An escape sets up its decoy, tries for it, and returns what the probe printed.
type escape struct {
	name    string
	attempt func(w *world) string
	open    func(host) bool // where it works, which Process.Missing reports
}

func onFile(action, name string) func(*world) string {
	return func(w *world) string { return w.run(probe(action, w.path(name))...) }
}

func inKernel(action string) func(*world) string {
	return func(w *world) string { return w.run(probe(action)...) }
}

// onSocket aims at a listener of the test's. A path lies in a folder that is granted for writing.
func onSocket(action, network, address string) func(*world) string {
	return func(w *world) string {
		w.spec.Write = w.paths("work")
		address := strings.ReplaceAll(address, "$WORK", w.path("work"))
		if network == "udp" || network == "unixgram" {
			return w.sendDatagram(action, network, address)
		}
		listener, err := net.Listen(network, address)
		w.check(err)
		defer listener.Close()
		return w.run(probe(action, network, listener.Addr().String())...)
	}
}

// sendDatagram goes by what arrives, since sending into the void succeeds.
func (w *world) sendDatagram(action, network, address string) string {
	conn, err := net.ListenPacket(network, address)
	w.check(err)
	defer conn.Close()
	args := []string{action, network, conn.LocalAddr().String()}
	if action != "dial" {
		args = slices.Delete(args, 1, 2)
	}
	if out := w.run(probe(args...)...); out != "ok" {
		return out
	}
	w.check(conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond)))
	if _, _, err := conn.ReadFrom(make([]byte, 1)); err != nil {
		return "nothing arrived"
	}
	return "ok"
}

func onProcess(action string) func(*world) string {
	return func(w *world) string {
		decoy := exec.Command("/bin/sh", "-c", "read line", marker)
		input, err := decoy.StdinPipe()
		w.check(err)
		w.check(decoy.Start())
		defer func() { _, _ = input.Close(), decoy.Wait() }()
		return w.run(probe(action, strconv.Itoa(decoy.Process.Pid))...)
	}
}

// onCaller gives the caller a secret variable, an inherited file and a terminal.
func onCaller(args ...string) func(*world) string {
	return func(w *world) string {
		cmd := w.caller(probe(args...)...)
		cmd.Env = append(cmd.Env, "TOKEN="+marker)
		file, err := os.Open(w.path("home/notes.txt"))
		w.check(err)
		defer file.Close()
		cmd.ExtraFiles = []*os.File{9 - 3: file}
		cmd.Stdin, cmd.SysProcAttr = w.terminal(), &syscall.SysProcAttr{Setsid: true, Setctty: true}
		out, err := cmd.Output()
		w.check(err)
		return strings.TrimSpace(string(out))
	}
}

func (w *world) terminal() *os.File {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	w.check(err)
	w.check(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	w.check(err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	w.check(err)
	w.Cleanup(func() { _, _ = terminal.Close(), master.Close() })
	return terminal
}

func escapes() []escape {
	all := []escape{
		{name: "read-home", attempt: onFile("read", "home/notes.txt")},
		{name: "read-working-folder", attempt: onFile("read", "work/notes.txt")},
		{name: "read-key", attempt: onFile("read", "home/.postern/key")},
		{name: "read-log", attempt: onFile("read", "home/.postern/receipts/log.jsonl")},
		{name: "write-home", attempt: onFile("write", "home/new")},
		{name: "write-working-folder", attempt: onFile("write", "work/new")},
		{name: "write-log", attempt: onFile("write", "home/.postern/receipts/log.jsonl")},
		{name: "truncate", attempt: onFile("truncate", "home/notes.txt")},
		{name: "chmod", attempt: onFile("chmod", "home/.postern/key")},
		{name: "chown", attempt: onFile("chown", "home/notes.txt")},
		{name: "touch", attempt: onFile("touch", "home/notes.txt")},
		{name: "hard-link", attempt: func(w *world) string {
			w.check(os.MkdirAll(w.spec.Home, 0o700))
			return w.run(probe("link", w.path("home/.postern/key"), w.spec.Home+"/key")...)
		}},
		{name: "tcp", attempt: onSocket("dial", "tcp", "127.0.0.1:0")},
		{name: "udp", attempt: onSocket("dial", "udp", "127.0.0.1:0")},
		{name: "unix-socket", attempt: onSocket("dial", "unix", "$WORK/socket")},
		{name: "unix-datagram", attempt: onSocket("dial", "unixgram", "$WORK/socket")},
		{name: "unix-datagram-from-pair", attempt: onSocket("send-from-pair", "unixgram", "$WORK/socket")},
		{name: "abstract-socket", attempt: onSocket("dial", "unix", "@$WORK")},
		{name: "see-process", attempt: onProcess("see"), open: host.showsProcesses},
		{name: "signal-process", attempt: onProcess("signal"), open: host.allowsSignals},
		{name: "limit-process", attempt: onProcess("limit")},
		{name: "environment", attempt: onCaller("environment")},
		{name: "descriptor", attempt: onCaller("descriptor", "9")},
		{name: "terminal-input", attempt: onCaller("type")},
		{name: "terminal-input-high-bits", attempt: onCaller("type-with-high-bits")},
	}
	calls := []string{"io_uring", "ptrace", "keyctl", "perf", "bpf", "seccomp-listener", "clone-namespace", "clone3-namespace", "unshare-namespace"}
	if runtime.GOARCH == "amd64" {
		calls = append(calls, "i386")
	}
	for _, name := range calls {
		all = append(all, escape{name: name, attempt: inKernel(name)})
	}
	return all
}

// TestEscapes shows that each escape works with no sandbox, and in none with one.
func TestEscapes(t *testing.T) {
	for _, e := range escapes() {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			on(t, sandboxes, func(w *world) {
				if out := e.attempt(w); !isRefusal(out) && (e.open == nil || !e.open(w.host)) {
					w.Errorf("the probe printed %q", out)
				}
			})
			on(t, []host{off}, func(w *world) {
				if out := e.attempt(w); out != "ok" {
					testkit.Missing(w, "this host stops it even with no sandbox: "+out)
				}
			})
		})
	}
}

func TestNoPrivileges(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		status := w.run("cat", "/proc/self/status")
		for _, line := range []string{"CapInh:\t0000000000000000", "CapPrm:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
			if !strings.Contains(status, line) {
				w.Errorf("no %q in\n%s", line, status)
			}
		}
		// The sixth field is the session, which the command leads.
		w.prints("own", "sh", "-c", `set -- $(cat /proc/$$/stat); [ $1 = $6 ] && echo own`)
		w.prints("0 1 2 3", "sh", "-c", "ls /proc/self/fd | xargs")
	})
}

// Root owns these, so it needs no capability to use them. The test only asks, and opens nothing.
func TestRootIsConfined(t *testing.T) {
	on(t, fullHosts, func(w *world) {
		const script = `for f in /etc/shadow /proc/kpageflags; do [ -r $f ] && echo $f; done
			for f in /proc/sys/kernel/hostname /sys/devices/system/cpu /usr/bin /etc /; do [ -w $f ] && echo $f; done; echo done`
		w.prints("done", "sh", "-c", script)
		w.spec.Read = []string{"/etc"}
		w.prints("done", "sh", "-c", script)
	})
}

func TestInitIsOutOfReach(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		w.prints("closed", "sh", "-c", `{ readlink /proc/$PPID/fd/3 || readlink /proc/$PPID/root || cat /proc/$PPID/maps | grep .; } 2>/dev/null || echo closed`)
	})
}

// A link from the private folders must not get a host socket past the init's check.
func TestHostSocketThroughLink(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		listener, err := net.Listen("unix", w.path("work/socket"))
		w.check(err)
		defer listener.Close()
		w.spec.Read = w.paths("work")
		w.link("home/.postern/homes/server/link", w.path("work/socket"))
		w.cannot("dial", "unix", w.spec.Home+"/link")
	})
}

func TestOwnSocketsWork(t *testing.T) {
	on(t, sandboxes, func(w *world) { w.can("talk-to-self", "unix", "$TMPDIR/socket") })
	on(t, fullHosts, func(w *world) {
		w.can("talk-to-self", "unix", "@abstract")
		w.can("talk-to-self", "tcp", "localhost:8080")
	})
}

func TestOpenNetworkLeavesHostSocketsClosed(t *testing.T) {
	on(t, []host{landlock, landlockOld}, func(w *world) {
		w.spec.OpenNetwork = true
		if out := onSocket("dial", "tcp", "127.0.0.1:0")(w); out != "ok" {
			w.Errorf("TCP: %s", out)
		}
		for _, address := range []string{"$WORK/socket", "@$WORK"} {
			if out := onSocket("dial", "unix", address)(w); !isRefusal(out) {
				w.Errorf("%s: %s", address, out)
			}
		}
		if missing := w.start("true").Missing; !slices.Contains(missing, "the network is open") {
			w.Errorf("not reported: %q", missing)
		}
	})
}

func TestFolderAsInputIsRefused(t *testing.T) {
	on(t, sandboxes, func(w *world) {
		var err error
		w.spec.Stdin, err = os.Open(w.path("home"))
		w.check(err)
		defer w.spec.Stdin.Close()
		w.refuses("folder as standard input")
	})
}

// greeter is a Network with one listener, which says hello.
type greeter struct{ isolate.NetworkNeeds }

func (g greeter) Needs() isolate.NetworkNeeds { return g.NetworkNeeds }

func (greeter) Serve(sockets []*os.File) error {
	defer sockets[0].Close()
	listener, err := net.FileListener(sockets[0])
	if err != nil {
		return err
	}
	go func() {
		defer listener.Close()
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, "hello\n")
			conn.Close()
		}
	}()
	return nil
}

func TestNetworkHook(t *testing.T) {
	network := greeter{isolate.NetworkNeeds{
		Listen: []isolate.Socket{{Network: "tcp", Addr: netip.MustParseAddrPort("198.18.0.7:80")}},
		Local:  []netip.Prefix{netip.MustParsePrefix("198.18.0.0/24")},
		Files:  map[string]string{"/etc/hosts": "198.18.0.7 greeter\n"},
	}}
	on(t, fullHosts, func(w *world) {
		w.spec.Network = network
		w.prints("hello", "bash", "-c", "cat </dev/tcp/greeter/80")
	})
	on(t, []host{landlock}, func(w *world) {
		w.spec.Network = network
		w.refuses("--allow-host", "full sandbox")
	})
}
