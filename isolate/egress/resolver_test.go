package egress

import (
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func newGate(t testing.TB, config Config) *Gate {
	t.Helper()
	gate, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gate.Close)
	return gate
}

func query(t testing.TB, name string, kind dnsmessage.Type) []byte {
	packet, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}}}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

func lookUp(t testing.TB, gate *Gate, packet []byte) (netip.Addr, dnsmessage.Message) {
	var reply dnsmessage.Message
	sent := make(chan []byte, 1)
	gate.answer(packet, func(packed []byte) { sent <- packed })
	if err := reply.Unpack(<-sent); err != nil {
		t.Fatal(err)
	}
	if len(reply.Answers) == 0 {
		return netip.Addr{}, reply
	}
	return netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A), reply
}

func TestOnlyGrantedNamesResolve(t *testing.T) {
	var events []Event
	gate := newGate(t, Config{Hosts: grants(t, "a.test", "*.b.test:80"), Record: func(e Event) { events = append(events, e) }})
	for asked, name := range map[string]string{"A.tEsT.": "a.test", "x.b.test.": "x.b.test"} {
		addr, _ := lookUp(t, gate, query(t, asked, dnsmessage.TypeA))
		if got := gate.destination(netip.AddrPortFrom(addr, 1)); got.name != name {
			t.Errorf("%s has the address %v, which stands for %+v", asked, addr, got)
		}
		if _, reply := lookUp(t, gate, query(t, asked, dnsmessage.TypeAAAA)); reply.RCode != 0 || len(reply.Answers) > 0 {
			t.Errorf("%s should exist, with no IPv6 address: %v", asked, reply)
		}
	}
	for _, kind := range []dnsmessage.Type{dnsmessage.TypeA, dnsmessage.TypeAAAA} {
		if _, reply := lookUp(t, gate, query(t, "c.test.", kind)); reply.RCode != dnsmessage.RCodeNameError {
			t.Errorf("c.test: %v", reply)
		}
	}
	if len(events) != 1 || events[0].Host != "c.test" || events[0].Grant != "c.test" {
		t.Errorf("recorded %+v", events)
	}
}

func TestNameTableIsBounded(t *testing.T) {
	table := newNames(grants(t, "kept.test", "*"))
	for i := range maxNames + 10 {
		if addr, ok := table.addrOf("n" + strconv.Itoa(i)); ok != (i < maxNames-1) || ok && public(addr) {
			t.Fatalf("name %d: %v, %v", i, addr, ok)
		}
	}
	if _, ok := table.addrOf("kept.test"); !ok {
		t.Error("a flood crowded out a name that was granted exactly")
	}
}

func FuzzResolverAnswersOnlyForGrants(f *testing.F) {
	f.Add(query(f, "a.test.", dnsmessage.TypeA))
	f.Add(query(f, "b.a.test.", dnsmessage.TypeA))
	gate := newGate(f, Config{Hosts: grants(f, "a.test"), Resolver: loopbackResolver(f, func(name string) {
		if !strings.EqualFold(name, "a.test.") {
			panic("the host's resolver was asked for " + name)
		}
	})})
	f.Fuzz(func(_ *testing.T, packet []byte) {
		gate.answer(packet, func(packed []byte) { // It may come after the test.
			var reply dnsmessage.Message
			if err := reply.Unpack(packed); err != nil {
				panic(err)
			}
			if name := strings.ToLower(reply.Questions[0].Name.String()); reply.RCode == 0 && name != "a.test." && !strings.HasSuffix(name, "localhost.") {
				panic(name + " exists")
			}
		})
	})
}
