package state_test

import (
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"postern/internal/state"
	_ "postern/internal/testkit" // seeds rapid
)

func TestFileNameIsOneDistinctElement(t *testing.T) {
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA./\\-]{0,4}`))
	rapid.Check(t, func(t *rapid.T) {
		a, b := names.Draw(t, "a"), names.Draw(t, "b")
		file := state.FileName(a)
		if !filepath.IsLocal(file) || filepath.Base(file) != file || file[0] == '-' {
			t.Fatalf("FileName(%q) = %q", a, file)
		}
		if a != b && strings.EqualFold(file, state.FileName(b)) {
			t.Fatalf("%q and %q share %q", a, b, file)
		}
	})
}
