package egress

import (
	"net"
	"net/netip"
	"testing"

	"pgregory.net/rapid"

	_ "postern/internal/testkit"
)

// The tests of this file only decide. Nothing is dialled.

func grants(t testing.TB, texts ...string) rules {
	t.Helper()
	parsed, err := ParseGrants(texts)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func to(host string, port uint16) destination {
	if addr, err := netip.ParseAddr(host); err == nil {
		return destination{addr: addr, port: port}
	}
	return destination{name: host, port: port}
}

func TestOnlyGrantedHostsAndPortsPass(t *testing.T) {
	r := grants(t, "api.example.com", "*.cdn.test:8443", "10.1.0.0/16:5432", "localhost:3000", "127.0.0.1:3001")
	for dest, lacking := range map[destination]string{
		to("api.example.com", 443): "", to("a.b.cdn.test", 8443): "", to("10.1.9.9", 5432): "",
		to("127.0.0.1", 3000): "", to("::1", 3000): "", to("127.0.0.1", 3001): "",
		to("api.example.com", 80):         "api.example.com:80",
		to("x.api.example.com", 443):      "x.api.example.com",
		to("api.example.com.a.test", 443): "api.example.com.a.test",
		to("cdn.test", 8443):              "cdn.test:8443",
		to("notcdn.test", 8443):           "notcdn.test:8443",
		to("10.2.0.1", 5432):              "10.2.0.1:5432",
		to("127.0.0.2", 3000):             "127.0.0.2:3000",
		to("::1", 3001):                   "localhost:3001",
		to("fd00::1", 80):                 "[fd00::1]:80",
	} {
		refused := r.check(dest)
		if (refused == nil) != (lacking == "") || refused != nil && refused.Grant != lacking {
			t.Errorf("%v: got %+v, want it to lack %q", dest, refused, lacking)
		}
	}
}

func TestStarOpensPublicAddressesOnly(t *testing.T) {
	r := grants(t, "*")
	for text, want := range map[string]bool{
		"1.2.3.4": true, "172.32.0.1": true, "100.128.0.1": true, "2606:4700::1": true, "64:ff9b::102:304": true,
		"127.0.0.1": false, "127.9.9.9": false, "0.0.0.0": false, "0.1.2.3": false, "10.0.0.1": false, "172.16.0.1": false,
		"192.168.1.1": false, "169.254.169.254": false, "100.100.100.200": false, "168.63.129.16": false, "192.0.0.192": false,
		"198.18.0.2": false, "224.0.0.1": false, "255.255.255.255": false, "240.0.0.1": false,
		"::": false, "::1": false, "fe80::1": false, "fd00:ec2::254": false, "fec0::1": false, "ff02::1": false,
		"::ffff:10.0.0.1": false, "::a00:1": false, "64:ff9b::a9fe:a9fe": false, "64:ff9b:1::1": false, "2002:7f00:1::": false, "2001::1": false,
	} {
		addr := netip.MustParseAddr(text)
		if got := r.check(destination{addr: addr, port: 443}) == nil; got != want {
			t.Errorf("connecting to %s: allowed is %v", text, got)
		}
		if got := r.checkResolved(to("a.test", 443), addr) == nil; got != want {
			t.Errorf("a name that resolves to %s: allowed is %v", text, got)
		}
	}
	if r.check(to("1.2.3.4", 22)) == nil {
		t.Error("'*' opened a port other than 443")
	}
}

func TestOwnPublicAddressIsNotPublic(t *testing.T) {
	own = ownAddrs{list: func() ([]net.Addr, error) { return []net.Addr{&net.IPNet{IP: net.IPv4(1, 2, 3, 4)}}, nil }}
	t.Cleanup(func() { own = ownAddrs{list: net.InterfaceAddrs} })
	if public(netip.MustParseAddr("1.2.3.4")) || !public(netip.MustParseAddr("1.2.3.5")) {
		t.Error("only this machine's own address should be left out")
	}
}

func TestPrivateAnswerNeedsItsOwnGrant(t *testing.T) {
	name, addr := to("db.test", 5432), netip.MustParseAddr("10.0.0.7")
	refused := grants(t, "db.test:5432", "10.0.0.7:80").checkResolved(name, addr)
	if refused == nil || refused.Rule != RulePrivate || refused.Grant != "10.0.0.7:5432" {
		t.Errorf("got %+v", refused)
	}
	if refused := grants(t, "db.test:5432", "10.0.0.0/8:5432").checkResolved(name, addr); refused != nil {
		t.Errorf("got %+v", refused)
	}
}

func TestServerNameMustBeGranted(t *testing.T) {
	r := grants(t, "a.test", "*.b.test", "other.test:80", "127.0.0.1", "10.0.0.7")
	for _, c := range []struct {
		host, name string
		want       bool
	}{
		{"a.test", "A.test", true}, {"x.b.test", "x.b.test", true}, {"10.0.0.7", "", true}, {"10.0.0.7", "10.0.0.7", true}, {"127.0.0.1", "localhost", true},
		{"a.test", "other.test", false}, {"a.test", "", false}, {"a.test", "localhost", false}, {"a.test", "evil.test\x00.b.test", false},
		{"10.0.0.7", "other.test", false}, {"127.0.0.1", "other.test", false},
	} {
		if got := r.checkTLS(to(c.host, 443), c.name) == nil; got != c.want {
			t.Errorf("%+v: allowed is %v", c, got)
		}
	}
}

// A hint is pasted into a shell by someone who trusts it.
func TestSuggestedGrantOpensJustWhatWasRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.OneOf(rapid.StringMatching(`[a-c*.0-9 ;-]{1,8}`), rapid.StringMatching(`(10|127)\.0\.0\.[1-3]|fd00::[1-3]`)).Draw(t, "host")
		dest := to(host, rapid.Uint16Min(1).Draw(t, "port"))
		text := rules(nil).check(dest).Grant
		if text == "" {
			return
		}
		grant, err := ParseGrant(text)
		if err != nil || !grant.exact() || (rules{grant}).check(dest) != nil {
			t.Fatalf("the hint %q gives %+v, %v", text, grant, err)
		}
	})
}
