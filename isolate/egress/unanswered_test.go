package egress

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"
)

// A quoted datagram is read back whatever its options and content, and no part of one is misread.
func FuzzUndelivered(f *testing.F) {
	f.Add([]byte("0123456789abcdef0123456789ABCDEF"), uint16(1), uint16(443), uint8(0), true)
	f.Add([]byte("0123456789abcdef0123456789ABCDEF"), uint16(53), uint16(9), uint8(10), false)
	f.Fuzz(func(t *testing.T, data []byte, fromPort, toPort uint16, options uint8, ipv4 bool) {
		undelivered(data, ipv4)
		if len(data) < 32 {
			return
		}
		size, head := 16, slices.Concat([]byte{1, 4, 7: 0}, []byte{0x60, 6: 17, 7: 0}, data[:32])
		if options %= 11; ipv4 {
			size, head = 4, slices.Concat([]byte{3, 3, 7: 0}, []byte{0x45 + options, 9: 17, 11: 0}, data[:8], make([]byte, 4*options))
		}
		head = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(head, fromPort), toPort)
		from, _ := netip.AddrFromSlice(data[:size])
		to, _ := netip.AddrFromSlice(data[size : 2*size])
		if source, target, _ := undelivered(slices.Concat(head, data), ipv4); source != netip.AddrPortFrom(from, fromPort) || target != netip.AddrPortFrom(to, toPort) {
			t.Errorf("read %v to %v", source, target)
		}
		for n := range head {
			if _, _, ok := undelivered(head[:n], ipv4); ok {
				t.Errorf("read a datagram in the first %d bytes", n)
			}
		}
	})
}
