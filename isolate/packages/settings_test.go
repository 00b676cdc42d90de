package packages

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func hostsOf(p *plan) string {
	var hosts []string
	for _, grant := range p.hosts {
		hosts = append(hosts, grant.String())
	}
	return strings.Join(hosts, " ")
}

func TestNPMRCAsPeopleSaveIt(t *testing.T) {
	const clean = "registry=https://u:p@r.test/npm/\n@org:registry=http://o.test:81\nhttps-proxy=http://proxy.test\ngit=/bin/evil\n"
	var utf16 []byte
	for _, c := range []byte(clean) {
		utf16 = append(utf16, c, 0)
	}
	for _, text := range []string{
		clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "\xff\xfe" + string(utf16),
		"# mine\n\n Registry = \"https://u:${P}@r.test/npm/\"\n@org:registry = http://o.test:81 ; ours\nhttps-proxy='http://proxy.test'",
	} {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, ".npmrc"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := readNPMSettings(&Request{}, []string{"HOME=" + home, "P=p"}, filepath.Join(home, "bin/node"))
		if err != nil {
			t.Fatal(err)
		}
		p := &plan{}
		settings.applyTo(p)
		with, without := string(settings.file(true)), string(settings.file(false))
		if hostsOf(p) != "o.test:81 r.test" || !slices.Contains(p.proxy, "HTTPS_PROXY=http://proxy.test") ||
			!strings.Contains(with, `"//r.test/:_auth"="dTpw"`) || strings.Contains(without, "dTpw") || strings.Contains(with, "u:p") || strings.Contains(with, "evil") {
			t.Errorf("%q gave the hosts %q, the proxy %q and:\n%s", text, hostsOf(p), p.proxy, with)
		}
	}
}

func FuzzNPMRCRoundTrip(f *testing.F) {
	f.Add("registry = 'a' ; b\nca[]=\"x\\ny\"\nca[]=z\n//h/:_authToken=t#u")
	f.Fuzz(func(t *testing.T, text string) {
		settings := parseNPMRC(text, nil)
		maps.DeleteFunc(settings, func(key string, values []string) bool { return strings.Contains(key+strings.Join(values, ""), "${") })
		again := parseNPMRC(string(settings.file(true)), nil)
		for key, values := range settings {
			if !slices.Equal(again[key], values) {
				t.Fatalf("%q was %q and became %q", key, values, again[key])
			}
		}
	})
}

func FuzzNetrcGivesOneMachinesLogin(f *testing.F) {
	f.Add("machine", "two words")
	f.Add("#1", "default")
	f.Fuzz(func(t *testing.T, login, password string) {
		entry := fmt.Sprintf("machine i.test\nlogin %q\npassword %q\n", login, password)
		netrc := fmt.Sprintf("# machine i.test login old\r\nmachine a.test login %q password machine\n%s\tdefault login all password x", password, entry)
		if got := netrcEntry(netrc, "i.test"); got != entry {
			t.Errorf("%q gave %q", netrc, got)
		}
		if got := netrcEntry(login, "i.test"); got != "" && !strings.Contains(strings.ToLower(login), "i.test") {
			t.Errorf("%q gave %q", login, got)
		}
	})
}

func TestFetchHostsOfUV(t *testing.T) {
	const pypi = "pypi.org pypi.org files.pythonhosted.org"
	for line, want := range map[string]string{
		"uvx --no-config srv":                             pypi,
		"uvx --no-config --index ours=https://i.test srv": "i.test " + pypi,
		"uvx --no-config -i http://i.test:81/simple srv":  "i.test:81",
		"uvx --no-config --no-index -f /wheels srv":       "",
	} {
		settings, err := readUVSettings(parse(t, line, "/p"), []string{"HOME=" + t.TempDir()})
		p := &plan{}
		if err == nil {
			_, err = settings.applyTo(p)
		}
		if err != nil || hostsOf(p) != want {
			t.Errorf("%s reaches %q, %v; want %q", line, hostsOf(p), err, want)
		}
	}
}

func TestStoredFormatsAreFrozen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	store := func(text string) string {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	want := manifest{1, parse(t, "npx -y srv@1", "/p").digest(), "node", resolved{"srv@1.2.0", "srv@1.2.0", "srv"}}
	got, err := readManifest(store(`{"version":1,"request":"f351905b82aeefdc","runtime":"node","package":"srv@1.2.0","pin":"srv@1.2.0","command":"srv"}`))
	if got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if files, err := readInventory(store("postern inventory 1\na/b\x00c\x00")); !files["a/b"] || !files["c"] || err != nil {
		t.Errorf("got %v, %v", files, err)
	}
	_, newerManifest := readManifest(store(`{"version":2,"command":[]}`))
	_, newerInventory := readInventory(store("postern inventory 2\n"))
	for _, err := range []error{newerManifest, newerInventory} {
		if err == nil || !strings.Contains(err.Error(), "upgrade Postern") {
			t.Errorf("an unknown version: %v", err)
		}
	}
}
