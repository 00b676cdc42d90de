package gateway

import (
	"strings"
	"testing"

	"postern/broker/wire"
)

func TestUnreadRepliesCountAgainstTheirTenant(t *testing.T) {
	g, owner := new(Gateway), new(tenant)
	l := newLink(g, owner, linkKey{}, nil)
	result := wire.Quote(strings.Repeat("x", 600))
	call := func() (*caller, *wire.Message) {
		x := l.register(&exchange{caller: &caller{tenant: owner}})
		if _, err := l.Write(wire.NewResult(x.number, result)); err != nil {
			t.Fatal(err)
		}
		return x.caller, <-x.reply
	}
	owner.bytes.Store(maxTenantBytes - 1000)

	stalled, reply := call()
	if reply.Error != nil {
		t.Fatalf("a reply within the budget became %s", reply.Frame)
	}
	if _, reply := call(); !strings.Contains(string(reply.Error), "the call was made") {
		t.Errorf("a reply past the budget became %.100s", reply.Frame)
	}
	g.leave(stalled)
	if _, reply := call(); reply.Error != nil {
		t.Errorf("once the first was sent, a reply became %s", reply.Frame)
	}
}
