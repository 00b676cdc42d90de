package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// maxNames bounds the memory that lookups below a wildcard can take.
const maxNames = 30000

const dnsPort = 53

// resolverAddr is where the stub listens. Stand-in addresses follow it in
// 198.18.0.0/15, a block that no network routes.
func resolverAddr() netip.Addr { return netip.AddrFrom4([4]byte{198, 18, 0, 1}) }

// names pairs each granted name that was looked up with its stand-in address.
type names struct {
	mu     sync.Mutex
	byName map[string]netip.Addr
	byAddr map[netip.Addr]string
	last   netip.Addr
}

func newNames(grants []Grant) *names {
	n := &names{byName: map[string]netip.Addr{}, byAddr: map[netip.Addr]string{}, last: resolverAddr()}
	for _, grant := range grants {
		if grant.Name != "" && grant.exact() {
			n.addrOf(grant.Name) // so that no flood of other names can crowd it out
		}
	}
	return n
}

// addrOf fails only when the table is full.
func (n *names) addrOf(name string) (netip.Addr, bool) {
	if isLoopbackName(name) {
		return loopback4(), true
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	addr, known := n.byName[name]
	if known || len(n.byName) >= maxNames {
		return addr, known
	}
	n.last = n.last.Next()
	n.byName[name], n.byAddr[n.last] = n.last, name
	return n.last, true
}

func (n *names) nameOf(addr netip.Addr) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	name, known := n.byAddr[addr]
	return name, known
}

// isLoopbackName follows RFC 6761, section 6.3.
func isLoopbackName(name string) bool {
	return name == localhost || strings.HasSuffix(name, "."+localhost)
}

// resolve answers queries until conn is closed.
func (g *Gate) resolve(conn net.PacketConn) {
	packet := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFrom(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		g.answer(packet[:n], func(reply []byte) {
			_, _ = conn.WriteTo(reply, from) // The asker may be gone.
		})
	}
}

// answer calls send with the reply to a packet, if that is a query. Only the
// SRV and TXT records of a granted name come from the host's resolver, and later.
func (g *Gate) answer(packet []byte, send func([]byte)) {
	var parser dnsmessage.Parser
	query, err := parser.Start(packet)
	if err != nil || query.Response || query.OpCode != 0 {
		return
	}
	question, err := parser.Question()
	if err != nil {
		return
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	finish := func() {
		if packed, err := reply.Pack(); err == nil {
			send(packed)
		}
	}
	asked := destination{name: strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))}
	switch {
	case !g.rules.resolves(asked.name) && !isLoopbackName(asked.name):
		reply.RCode = dnsmessage.RCodeNameError
		g.refuseLookup(asked, question.Type)
	case (question.Type == dnsmessage.TypeSRV || question.Type == dnsmessage.TypeTXT) && !isLoopbackName(asked.name):
		select {
		case g.lookups <- struct{}{}:
			g.journal.add(Event{Kind: LookedUp, Host: asked.name})
			go func() {
				g.askHost(asked.name+".", &reply)
				<-g.lookups
				finish()
			}()
			return
		default:
			reply.RCode = dnsmessage.RCodeServerFailure
		}
	case question.Type == dnsmessage.TypeA:
		addr, ok := g.names.addrOf(asked.name)
		if !ok {
			reply.RCode = dnsmessage.RCodeServerFailure
			g.refuse(asked.refusal(RuleLimit, fmt.Sprintf("%d names were looked up already", maxNames)))
			break
		}
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 3600},
			Body:   &dnsmessage.AResource{A: addr.As4()},
		}}
	}
	finish()
}

// askHost fills in the records by which database drivers find a cluster's
// members. Those names need grants in their turn. The name is the one that was
// checked, in lower case: the letter case of a query could carry a message.
func (g *Gate) askHost(name string, reply *dnsmessage.Message) {
	question := reply.Questions[0]
	add := func(body dnsmessage.ResourceBody) {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}
		reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: body})
	}
	var err error
	if question.Type == dnsmessage.TypeTXT {
		var texts []string
		texts, err = g.config.Resolver.LookupTXT(g.ctx, name)
		for _, text := range texts {
			record := &dnsmessage.TXTResource{}
			for ; len(text) > 255; text = text[255:] {
				record.TXT = append(record.TXT, text[:255])
			}
			record.TXT = append(record.TXT, text)
			add(record)
		}
	} else {
		var services []*net.SRV
		_, services, err = g.config.Resolver.LookupSRV(g.ctx, "", "", name)
		for _, service := range services {
			target, _ := dnsmessage.NewName(service.Target) // It came out of a DNS message.
			add(&dnsmessage.SRVResource{Priority: service.Priority, Weight: service.Weight, Port: service.Port, Target: target})
		}
	}
	if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
		reply.RCode = dnsmessage.RCodeServerFailure
	}
}

// refuseLookup records a name that does not resolve. Clients ask for several
// kinds of record at once, which is one attempt until a kind comes again.
func (g *Gate) refuseLookup(asked destination, kind dnsmessage.Type) {
	if last := &g.lastLookup; last.name == asked.name && len(last.kinds) < 3 && !slices.Contains(last.kinds, kind) {
		last.kinds = append(last.kinds, kind)
		return
	}
	g.lastLookup = lookup{asked.name, []dnsmessage.Type{kind}}
	refused := asked.refusal(RuleHost, "not granted")
	if kind == dnsmessage.TypeA || kind == dnsmessage.TypeAAAA || kind == dnsmessage.TypeHTTPS {
		refused.Grant = asked.grant()
	}
	g.refuse(refused)
}

type lookup struct {
	name  string
	kinds []dnsmessage.Type
}
