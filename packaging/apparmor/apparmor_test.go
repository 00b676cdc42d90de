package apparmor

import (
	"strings"
	"testing"
)

func TestProfileNamesOnlyTheProgram(t *testing.T) {
	profile, err := Profile("/home/a b/go/bin/postern")
	if want := `profile postern "/home/a b/go/bin/postern{,-gateway}" flags=(unconfined) {` + "\n  userns,"; err != nil || !strings.Contains(profile, want) {
		t.Errorf("got %v and\n%s", err, profile)
	}
	for _, path := range []string{"/**", `/a" {}`, "/a\nb", "/@{HOME}/postern"} {
		if _, err := Profile(path); err == nil {
			t.Errorf("%q was accepted", path)
		}
	}
}
