package spangate

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"postern/spangate/fingerprint"
)

func TestWhichFilesAreProtected(t *testing.T) {
	protected := []string{".env", ".github/ci.yml", "docs/a b.md", "internal/build/x.go", "Makefile", "web/package.json", "third/vendor/x.go"}
	left := []string{".git/config", "node_modules/a/x.js", "vendor/x.go", "build/x.js", "web/dist/x.js", "py/env/x.py"}
	repo := files{".gitignore": ".env\n", "py/env/pyvenv.cfg": "", "picture.png": "\x89PNG\x00\x00\x00\r" + secretLine("picture.png")}
	for _, name := range slices.Concat(protected, left) {
		repo[name] = secretLine(name)
	}
	repo["utf16.txt"] = must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secretLine("utf16.txt") + "\r\n"))
	repo["nul.c"] = secretFile("nul", 5) + "\x00" + secretLine("nul.c")
	options := repo.index(t)
	outside := files{"key": secretLine("link")}.index(t)
	if err := os.Symlink(filepath.Join(outside.Root, "key"), filepath.Join(options.Root, "link")); err != nil {
		t.Fatal(err)
	}
	options.Include = []string{"third/vendor"}
	report := must(Build(options))
	if got := fmt.Sprint(report.Skipped); report.Binaries != 1 || got != "[{build build output} {link symbolic link} {node_modules dependencies or cache} "+
		"{py/env dependencies or cache} {vendor dependencies or cache} {web/dist build output}]" {
		t.Errorf("%d binaries, skipped %s", report.Binaries, got)
	}

	tripwire := arm(t, Options{Index: options.Index})
	for _, name := range append(protected, "utf16.txt", "nul.c") {
		if leak := must(send(tripwire, secretLine(name))); leak == nil || leak.Path != name {
			t.Errorf("%s: %v", name, leak)
		}
	}
	for _, name := range append(left, "picture.png", "link") {
		if trips(t, tripwire, secretLine(name)) {
			t.Errorf("%s is protected", name)
		}
	}
}

func TestIndexHoldsNoSourceText(t *testing.T) {
	options := files{"a.go": "package a\n// Norwick pays half.\nfunc F() { localName := calledName(\"Halden\") }\n", ".env": secretLine("env")}.index(t)
	index := bytes.ToLower(must(os.ReadFile(options.Index)))
	for _, word := range []string{"norwick", "localname", "calledname", "halden", secretLine("env")[:12]} {
		if bytes.Contains(index, []byte(word)) {
			t.Errorf("the index holds %q", word)
		}
	}
	if mode := must(os.Stat(options.Index)).Mode(); mode != 0o600 {
		t.Errorf("mode %v", mode)
	}
}

func TestRefreshReadsOnlyWhatChanged(t *testing.T) {
	options := files{"a": secretFile("a", 3), "b": secretFile("b", 3), "c": secretFile("c", 3), "d": secretFile("d", 3)}.index(t)
	options.Index = filepath.Join(options.Root, "own.index")
	must(Build(options))
	before := must(os.Stat(options.Index))
	if report := must(Build(options)); report.Read != 0 || !os.SameFile(before, must(os.Stat(options.Index))) {
		t.Errorf("nothing changed, yet %+v", report)
	}

	// b keeps its size and its time of modification.
	modified := must(os.Stat(filepath.Join(options.Root, "b"))).ModTime()
	files{"b": secretFile("new b", 3), "aa": secretFile("aa", 7)}.write(t, options.Root)
	must(0, os.Chtimes(filepath.Join(options.Root, "b"), modified, modified))
	must(0, os.Remove(filepath.Join(options.Root, "c")))
	if report := must(Build(options)); report.Read != 2 || report.Removed != 1 || report.Files != 4 || report.Lines != 16 {
		t.Errorf("%+v", report)
	}
	tripwire := arm(t, options)
	for seed, want := range map[string]string{"a3": "a:3-3", "aa7": "aa:7-7", "new b1": "b:1-1", "d2": "d:2-2", "b1": "<nil>", "c1": "<nil>"} {
		if got := fmt.Sprint(must(send(tripwire, secretLine(seed)))); got != want {
			t.Errorf("%s: got %s, want %s", seed, got, want)
		}
	}
}

func TestARefreshedIndexHoldsWhatANewOneDoes(t *testing.T) {
	windows := func(options Options) []string {
		x, _, err := Open(options)
		must(0, err)
		defer x.Close()
		var all []string
		for _, w := range x.table.Windows() {
			all = append(all, fmt.Sprint(w.Sum(), x.locate(w)))
		}
		return slices.Sorted(slices.Values(all))
	}
	options, round := files{"empty": ""}.index(t), 0
	rapid.Check(t, func(r *rapid.T) {
		round++
		for name, lines := range rapid.MapOfN(rapid.StringMatching("[a-h]"), rapid.IntRange(-100, 400), 1, 3).Draw(r, "edits") {
			if lines < 0 {
				os.Remove(filepath.Join(options.Root, name))
			} else {
				files{name: secretFile(fmt.Sprint(name, round, " "), lines)}.write(t, options.Root)
			}
		}
		anew := Options{Index: filepath.Join(t.TempDir(), "index"), Root: options.Root}
		must(Build(anew))
		if !slices.Equal(windows(options), windows(anew)) {
			r.Fatal("they differ")
		}
	})
}

func TestBuildReplacesOnlyAnIndex(t *testing.T) {
	options := files{"notes": "my only copy of these notes"}.index(t)
	options.Index = filepath.Join(options.Root, "notes")
	if _, err := Build(options); err == nil || string(must(os.ReadFile(options.Index))) != "my only copy of these notes" {
		t.Errorf("got %v", err)
	}
}

func TestDamagedIndexIsRefusedAndRebuilt(t *testing.T) {
	options := files{"a": secretFile("a", 2)}.index(t)
	good := must(os.ReadFile(options.Index))
	for i := len(indexMagic); i < len(good); i++ {
		flipped := slices.Clone(good)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, good[:i]} {
			if _, err := decodeIndex(bad); err == nil {
				t.Fatalf("damage at %d went unnoticed", i)
			}
		}
	}
	binary.NativeEndian.PutUint32(good[16:], 2)
	must(0, os.WriteFile(options.Index, good, 0o600))
	if _, err := Arm(Config{Options: options}); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Errorf("got %v", err)
	}
	if report := must(Build(options)); report.Read != 1 {
		t.Errorf("%+v", report)
	}
}

func sampleIndex() []byte {
	text := []byte("package a\n\nfunc F() {\n\t" + secretLine("frozen") + "\n}\n")
	var r fileReader
	f := file{entry: entry{"dir/a.go", stamp{1, 2, 3}}}
	var windows []fingerprint.Window
	windows, f.lines = r.cutter.Cut(f.path, text)
	r.outline(&f, text)
	d := draft{tree: tree{root: "/repo", include: []string{"vendor"}}, files: []file{f}, read: new(fingerprint.Spool)}
	must(0, d.read.Add(windows))
	return must(d.encode())
}

// A change here needs a new version. The vector is that of little-endian machines.
func TestFrozenIndex(t *testing.T) {
	if got, want := fmt.Sprintf("%x", sha256.Sum256(sampleIndex())), "50d87f1b43c0b26c69e2f4578809d702350341432d60258cecef4ad9d6b6bd9a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Whatever has a good checksum is refused, or can be used and locates matches in its own files.
func FuzzDecodeIndex(f *testing.F) {
	f.Add(sampleIndex())
	f.Fuzz(func(t *testing.T, data []byte) {
		data = append(make([]byte, 0, len(data)+64), data...) // aligned
		if len(data) >= headerSize {
			binary.NativeEndian.PutUint32(data[20:], checksum(data))
		}
		x, err := decodeIndex(data)
		if err != nil {
			return
		}
		_, _ = x.Select([]string{"F"}, 10)
		for w := range x.table.Matches(fingerprint.Normalize(nil, []byte(secretLine("frozen")))) {
			if span := x.locate(w); !slices.ContainsFunc(x.files, func(f file) bool { return f.path == span.Path }) {
				t.Fatalf("located in %v", span)
			}
		}
	})
}
