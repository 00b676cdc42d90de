package egress

import (
	"strings"
	"testing"
)

var grantSpellings = map[string]string{
	"api.example.com": "api.example.com", "API.Example.com.:443": "api.example.com", "db_1.test:5432": "db_1.test:5432",
	"*.example.com": "*.example.com", "*": "*", "*:80": "*:80", "localhost:3000": "localhost:3000",
	"bücher.example": "xn--bcher-kva.example", "1password.com": "1password.com",
	"10.1.2.3": "10.1.2.3", "10.1.2.3/8:5432": "10.0.0.0/8:5432", "10.1.2.3/32": "10.1.2.3", "::ffff:10.0.0.1": "10.0.0.1",
	"::1": "::1", "[::1]": "::1", "[::1]:80": "[::1]:80",
	"fd00::/8": "fd00::/8", "fd00::/8:80": "[fd00::/8]:80", "[fd00::/8]:80": "[fd00::/8]:80",
}

func TestGrantSpellings(t *testing.T) {
	for text, want := range grantSpellings {
		if grant, err := ParseGrant(text); err != nil || grant.String() != want {
			t.Errorf("ParseGrant(%q) = %v, %v; want %s", text, grant, err, want)
		}
	}
}

func TestBadGrantSaysWhatToWrite(t *testing.T) {
	const forms, port = "write a name", "from 1 to 65535"
	for text, want := range map[string]string{
		"https://api.example.com/v1": "write api.example.com", "http://example.com": "write example.com:80",
		"a.test,b.test": "a flag of its own", "a.test:": port, "a.test:0": port, "a.test:65536": port, "a.test:*": port,
		"": forms, ":443": forms, "*example.com": forms, "a.*.com": forms, "*.": forms, "a..b": forms, "a b": forms,
		"2130706433": forms, "0x7f.1": forms, "0x7f000001": forms, "10.0.0.256": forms, "10.0.0.0/33": forms,
		"fe80::1%eth0": forms, "a.test/path": forms, "--isolate": forms, strings.Repeat("a.", 127) + "a": forms,
	} {
		if grant, err := ParseGrant(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseGrant(%q) = %v, %v; want an error with %q", text, grant, err, want)
		}
	}
}

func FuzzGrantRoundTrip(f *testing.F) {
	for text := range grantSpellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		grant, err := ParseGrant(text)
		if err != nil {
			return
		}
		if again, err := ParseGrant(grant.String()); again != grant || err != nil {
			t.Fatalf("%q became %v, which reads as %v, %v", text, grant, again, err)
		}
	})
}
