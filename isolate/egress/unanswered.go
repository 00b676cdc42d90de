package egress

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

const (
	tcpSequence, tcpFlags = 4, 13 // offsets
	resetAck              = 0x14
)

// sawTCP records a connection that the kernel refused, which it does by RST and
// ACK with sequence number 0 (RFC 9293, section 3.10.7.1). The source of that is
// what the process tried to reach.
func (g *Gate) sawTCP(from netip.Addr, segment []byte) {
	if len(segment) <= tcpFlags || segment[tcpFlags] != resetAck || binary.BigEndian.Uint32(segment[tcpSequence:]) != 0 {
		return
	}
	to := g.destination(netip.AddrPortFrom(from, binary.BigEndian.Uint16(segment)))
	if to.isLocalhost() && slices.Contains(g.config.Publish, to.port) {
		return // The gate itself has knocked.
	}
	if refused := g.rules.check(to); refused != nil {
		g.refuse(refused)
	}
}

// sawICMP records a datagram that nobody in the sandbox took.
func (g *Gate) sawICMP(from netip.Addr, message []byte) {
	source, target, ok := undelivered(message, from.Is4())
	if ok && source != netip.AddrPortFrom(resolverAddr(), dnsPort) { // An asker need not wait for the answer.
		g.refuse(g.destination(target).refusal(RuleUDP, "only TCP leaves the sandbox"))
	}
}

// undelivered returns the ends of the datagram that a "port unreachable" quotes
// (RFC 792; RFC 4443, section 3.1).
func undelivered(message []byte, ipv4 bool) (source, target netip.AddrPort, ok bool) {
	const icmpHeader, ipv4Header, ipv6Header, udp = 8, 20, 40, 17
	var addrs, ports []byte
	switch quoted := message[min(len(message), icmpHeader):]; {
	case ipv4 && len(quoted) > ipv4Header && string(message[:2]) == "\x03\x03" && quoted[9] == udp:
		addrs, ports = quoted[12:ipv4Header], afterIPv4Header(quoted)
	case !ipv4 && len(quoted) > ipv6Header && string(message[:2]) == "\x01\x04" && quoted[6] == udp:
		addrs, ports = quoted[8:ipv6Header], quoted[ipv6Header:]
	}
	if len(ports) < 4 {
		return source, target, false
	}
	from, _ := netip.AddrFromSlice(addrs[:len(addrs)/2])
	to, _ := netip.AddrFromSlice(addrs[len(addrs)/2:])
	return netip.AddrPortFrom(from, binary.BigEndian.Uint16(ports)), netip.AddrPortFrom(to, binary.BigEndian.Uint16(ports[2:])), true
}

func afterIPv4Header(packet []byte) []byte {
	if len(packet) == 0 {
		return nil
	}
	return packet[min(len(packet), int(packet[0]&0xf)*4):]
}
