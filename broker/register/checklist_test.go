package register

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestChecklist(t *testing.T) {
	home := scratchHome(t)
	notes := filepath.Join(home, "notes")
	if err := os.Mkdir(notes, 0o700); err != nil {
		t.Fatal(err)
	}
	var definitions [][]byte
	for _, name := range []string{"read", "*", "${TOKEN}", "poisoned"} {
		definitions = append(definitions, fmt.Appendf(nil, `{"name":%q,"description":"\u001b[2J","annotations":{"readOnlyHint":true}}`, name))
	}
	definitions = append(definitions, []byte(`{"name":"write"}`))
	vet := func(definition []byte) string {
		return strings.Repeat("bad", bytes.Count(definition, []byte("poisoned")))
	}
	for input, want := range map[string]string{
		"\n":               "--allow-tool read --allow-read ~/notes",
		"1, 3 5\n\n":       "--allow-tool write --allow-read ~/notes --allow-write ~/notes",
		"all\nask 3\n\n":   "--allow-tool read --allow-tool poisoned --ask-tool write --allow-read ~/notes",
		"3 99\nnone 4\n\n": "",
		"skip\n":           "skipped",
		"3\n":              "the input ended; nothing was changed",
	} {
		list := append(ProposeTools(definitions, vet), ProposePaths(Entry{Argv: []string{"server", "--root=~/notes", "/", "~/new.db"}})...)
		var shown strings.Builder
		err := list.Run(bufio.NewReader(strings.NewReader(input)), &shown)
		got := strings.ReplaceAll(strings.Join(list.Flags(), " "), home, "~")
		if err != nil {
			got = err.Error()
		}
		if got != want || strings.Contains(shown.String(), "\x1b") {
			t.Errorf("%q gave %q, want %q after\n%q", input, got, want, shown.String())
		}
	}
}

func TestOwnScriptNeedsNoGrant(t *testing.T) {
	home := scratchHome(t)
	script, data := write(t, filepath.Join(home, "server", "main.sh"), nil), write(t, filepath.Join(home, "notes", "a.txt"), nil)
	if got := ProposePaths(Entry{Argv: []string{"sh", script, data}}).Flags().All("allow-read"); len(got) != 1 || got[0] != data {
		t.Errorf("proposed %q", got)
	}
}
