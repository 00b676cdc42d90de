package egress

import (
	"errors"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// watcher reads a raw socket of the sandbox, for the kernel's answers to what finds no listener.
type watcher struct {
	raw syscall.RawConn
	saw func(from netip.Addr, payload []byte)
	mu  sync.Mutex // held from reading a packet until it is reported
}

const packetHead = 256 // holds two IP headers with all their options

// onlyResets saves work: all other TCP traffic stays in the kernel.
func onlyResets(file *os.File, ipv4 bool) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LDX | unix.BPF_IMM},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_IND, K: tcpFlags},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: resetAck, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: packetHead},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	if ipv4 {
		filter[0].Code = unix.BPF_LDX | unix.BPF_B | unix.BPF_MSH // X = length of the IP header
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var attached error
	err = raw.Control(func(fd uintptr) {
		attached = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	})
	return errors.Join(err, attached)
}

func watch(file *os.File, saw func(from netip.Addr, payload []byte)) (*watcher, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	w := &watcher{raw: raw, saw: saw}
	go func() {
		_ = raw.Read(func(fd uintptr) bool { // returns when the file is closed
			for w.next(fd) {
				continue
			}
			return false
		})
	}()
	return w, nil
}

// drain reports the packets that are queued now, which a flood cannot prolong.
func (w *watcher) drain() {
	const queued = 1024 // more than the socket's buffer holds
	_ = w.raw.Control(func(fd uintptr) {
		for i := 0; i < queued && w.next(fd); i++ {
			continue
		}
	})
}

// next handles one packet, if there is one. Only those of IPv4 come with their IP header.
func (w *watcher) next(fd uintptr) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var packet [packetHead]byte
	n, from, err := unix.Recvfrom(int(fd), packet[:], unix.MSG_DONTWAIT)
	switch from := from.(type) {
	case *unix.SockaddrInet4:
		w.saw(netip.AddrFrom4(from.Addr), afterIPv4Header(packet[:n]))
	case *unix.SockaddrInet6:
		w.saw(netip.AddrFrom16(from.Addr), packet[:n])
	}
	return err == nil
}
