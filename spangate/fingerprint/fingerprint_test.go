package fingerprint

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "postern/internal/testkit" // seeds rapid
)

func tableOf(name, text string) *Table {
	windows, _ := new(Cutter).Cut(name, []byte(text))
	return NewTable(windows)
}

func finds(table *Table, message string) bool {
	for range table.Matches(Normalize(nil, []byte(message))) {
		return true
	}
	return false
}

func TestNormalize(t *testing.T) {
	for text, want := range map[string]string{
		"if (Total_2 >= 10) {\r\n\treturn; }": "iftotal210return",
		"Ｆｕｌｌ－ｗｉｄｔｈ　１２":                       "fullwidth12",
		"ze\u200bro\u2060\ufeff\u00ad\u3164x": "zerox",
		"𝐁𝐨𝐥𝐝 \u212aelvin":                    "boldkelvin",
		"caf\xe9 café caf\ufffd":              "cafcafcaf",
	} {
		if got := Normalize([]byte(">"), []byte(text)); string(got) != ">"+want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
	if upper, lower := Normalize(nil, []byte("ПРИВЕТ 世界")), Normalize(nil, []byte("привет世界")); len(upper) != 8 || !bytes.Equal(upper, lower) {
		t.Errorf("%q and %q should be the same eight symbols", upper, lower)
	}
}

func TestNormalizeTreatsEachCharacterAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([a-zA-Z0-9]{0,60}[\x00-\x7fé世]?){0,12}`).Draw(t, "text")
		var want []byte
		for _, r := range text {
			want = Normalize(want, []byte(string(r)))
		}
		if got := Normalize(nil, []byte(text)); !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// A change here needs a new version of the index.
func TestFrozenWindow(t *testing.T) {
	windows, lines := new(Cutter).Cut("a.go", []byte("\nquota := tenantBudget(region, plan.Tier) * overdraftFactor / 1042 // cents\n"))
	if got, want := fmt.Sprintf("%d %x", lines, windows), "2 [{3a90bdbdf9541f00 8dd1bc73 2} {a887bc662b76dc00 8dd1bc73 2}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnchorsAgreeWithIsAnchor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		symbols := rapid.SliceOfN(rapid.ByteRange('a', 'd'), minCore, 2*stretch).Draw(t, "symbols")
		n := min(stretch, len(symbols)-minCore+1)
		var want []uint16
		for i := range n {
			if isAnchor(symbols[i:]) {
				want = append(want, uint16(i))
			}
		}
		if got := anchors(new([stretch]uint16), symbols, n); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// Whatever a file holds, its table finds each of its windows in it, in any surroundings.
func FuzzCut(f *testing.F) {
	f.Add("x = 1\nimport (\n\t\"os\"\n)\n// Copyright 2020 A\n"+strings.Repeat("tenant_quota(a, 12) ", 20), "prefix")
	f.Add(strings.Repeat("секрет 世界\xff\r\n", 30), "")
	f.Fuzz(func(t *testing.T, text, before string) {
		cutter := new(Cutter)
		windows, lines := cutter.Cut(".env", []byte(text))
		if symbols := Normalize(nil, []byte(text)); !bytes.Equal(symbols, cutter.symbols) {
			t.Fatalf("the file reads %q and the message %q", cutter.symbols, symbols)
		}
		found := map[uint64]bool{}
		for w := range NewTable(windows).Matches(Normalize(nil, []byte(before+" "+text))) {
			found[w.Sum()] = true
		}
		for _, w := range windows {
			if !found[w.Sum()] || w.Line < 1 || int(w.Line)+w.MoreLines() > lines {
				t.Fatalf("window %x of %d lines: found %v", w, lines, found[w.Sum()])
			}
		}
	})
}

const (
	goLicence = `// Copyright 2021 The Example Authors. All rights reserved.
// Use of this source code is governed by a BSD-style
// license that can be found in the LICENSE file.
`
	apacheLicence = `/*
 * Licensed under the Apache License, Version 2.0 (the "License");
 * you may not use this file except in compliance with the License.
 * Unless required by applicable law or agreed to in writing, software
 * distributed under the License is distributed on an "AS IS" BASIS,
 */
`
	remark = "// Norwick pays half the list rate until the merger with Halden closes in May.\n"
)

func TestWhatAnyProjectHoldsIsNotProtected(t *testing.T) {
	for name, text := range map[string]string{
		"a.go":        goLicence,
		"A.java":      apacheLicence,
		"LICENSE-MIT": remark,
		"b.go":        "import (\n\t\"encoding/hex\"\n\t_ \"unsafe\" // for linkname\n\tzipper \"archive/zip\"\n\t\"example.org/widgets/internal/ledger/reconciliation/currencies/rounding\"\n)\n",
		"a.py":        "from collections.abc import (\n    AsyncGenerator, MutableMapping, MutableSequence, Reversible, Awaitable,\n)\n",
		"a.ts":        "import { useCallback, useDeferredValue, useImperativeHandle } from 'react-native-web';\n",
		"a.rs":        "use tokio::sync::{broadcast, mpsc, oneshot, watch, Semaphore, OwnedSemaphorePermit};\n",
		"B.java":      "import static org.junit.jupiter.api.Assertions.assertThrowsExactlyOnce;\n",
		"b.rs":        "fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {\n",
		"banner.ts":   "////////////////////// ReconciliationHandlerInterface //////////////////////",
		"deps.txt":    "< encoding/json/internal/jsonflags, encoding/json/internal/jsonopts, net/textproto;\n",
		"counting.go": `"/0", "/1", "/2", "/3", "/4", "/5", "/6", "/7", "/8", "/9", "/10", "/11", "/12", "/13", "/14", "/15", "/16", "/17",`,
		"alphabet.go": `"ABCDEFGHIJKLMNOPQRSTUVWXYZ" + "abcdefghijklmnopqrstuvwxyz" + "0123456789"`,
		"zeros.c":     strings.Repeat("0x00, ", 40),
	} {
		if finds(tableOf(name, text), text) {
			t.Errorf("%s is protected:\n%s", name, text)
		}
	}
}

func TestWhatOnlyLooksPublicIsProtected(t *testing.T) {
	const advice = "use the staging bucket in Frankfurt for anything that Halden sends over the weekend\n"
	for _, c := range []struct{ name, text, private string }{
		{"a.go", goLicence + remark + goLicence, remark},
		{"b.go", "import (\n\t\"os\" " + remark + ")\n", remark},
		{"license-check.go", remark, remark},
		{"notes.md", advice, advice},
		{"notes.md", "import " + advice, advice},
	} {
		if !finds(tableOf(c.name, c.text), c.private) {
			t.Errorf("%s is not protected:\n%s", c.name, c.text)
		}
	}
}

func TestACitedLinkIsProtectedOnlyWhole(t *testing.T) {
	const site = "https://standards.halden.test/onlinepubs/9699919799/utilities/chapter02.html"
	table := tableOf("a.go", "\t// "+site+"#quoting\n")
	if !finds(table, site+"#quoting") || finds(table, site+"#patterns") {
		t.Error("only the same link should match")
	}
	for _, line := range []string{"// " + site + "?key=1", site + "#quoting", "// " + site + " is ours"} {
		if !finds(tableOf("a.go", line), site) {
			t.Errorf("part of %s is not protected", line)
		}
	}
}

func TestPaddingMatchesNothing(t *testing.T) {
	padding := strings.Repeat("A", 70)
	table := tableOf("a.txt", "nBuf"+padding+"\nqzk"+padding+"\nwxyz"+padding)
	for i := range 20_000 {
		if message := fmt.Sprintf("%x%s", i, padding); finds(table, message) {
			t.Fatalf("found %s", message)
		}
	}
}

func TestPartsOfLongLinesAreFound(t *testing.T) {
	var minified strings.Builder
	for i := range 500 {
		fmt.Fprintf(&minified, "var q%d=zone(%d,kx%d);", i, i*i, i*7)
	}
	text := minified.String()
	table := tableOf("bundle.js", text)
	for start := 0; start+100 <= len(text); start += 37 {
		if !finds(table, text[start:start+100]) {
			t.Fatalf("missed %s", text[start:start+100])
		}
	}
	const literal = "Halden-takes-seventeen-percent-of-every-Norwick-shipment-until-2031"
	if !finds(tableOf("a.go", `const termsOfTheDeal = "`+literal+`"`), literal) {
		t.Error("missed a string without its declaration")
	}
}

func TestShortValuesOfCredentialFilesAreFound(t *testing.T) {
	value := strings.Repeat("q7Lm", 3) + "Zr82hT5wX0pKd9Vb"
	text := "# local\nDEBUG=1\nAPI_TOKEN=" + value + "\nPORT=80\n"
	if !finds(tableOf("app/.env.local", text), "try "+value) {
		t.Error("missed the value")
	}
	if finds(tableOf("app/.env.example", text), "try "+value) {
		t.Error("an example is no secret")
	}
}
