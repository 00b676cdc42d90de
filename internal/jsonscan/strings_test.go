package jsonscan

import (
	"encoding/json"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "postern/internal/testkit" // seeds rapid
)

func TestStringsFindsWhatWasEncoded(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`["\\: a]{0,6}`))
	rapid.Check(t, func(t *rapid.T) {
		key, values := text.Draw(t, "key"), rapid.SliceOf(text).Draw(t, "values")
		doc, _ := json.MarshalIndent(map[string][]string{key: values}, "", " ")
		var got []string
		for s := range Strings(doc) {
			if s.Key != (len(got) == 0) {
				t.Fatalf("string %d of %s: Key is %v", len(got), doc, s.Key)
			}
			got = append(got, string(Text(doc[s.Start:s.End], nil)))
		}
		if want := append([]string{key}, values...); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestTextReadsPastHalfAPair(t *testing.T) {
	if got := string(Text([]byte(`"a\ud83db\n"`), nil)); got != "a\ufffdb\n" {
		t.Errorf("got %q", got)
	}
}
