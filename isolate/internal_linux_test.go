package isolate

import (
	"encoding/binary"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	_ "postern/internal/testkit" // seeds rapid
)

// LandlockABI lets the other tests expect what this kernel can do.
var LandlockABI = landlockABI

// verdictOf runs a filter on a system call whose arguments are all zero.
func verdictOf(t *testing.T, filter []bpf.Instruction) func(architecture, number uint32) uint32 {
	vm, err := bpf.NewVM(filter)
	if err != nil {
		t.Fatal(err)
	}
	return func(architecture, number uint32) uint32 {
		data := make([]byte, 64) // this machine loads words as big-endian
		binary.BigEndian.PutUint32(data[offsetNumber:], number)
		binary.BigEndian.PutUint32(data[offsetArch:], architecture)
		action, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return uint32(action)
	}
}

// The search tree must allow just what a plain list of the same names does,
// as an independent compiler makes it.
func TestFilterAgreesWithPlainAllowlist(t *testing.T) {
	info, err := arch.GetInfo("")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []*plan{{tier: Full, abi: abiUnixSocket}, {tier: Full}, {tier: Landlock, abi: 1}, {tier: Landlock, abi: 4, openNetwork: true}} {
		r := syscallRules(p, true, true)
		var names []string
		for number, v := range r {
			if slices.Equal(v, allow()) {
				names = append(names, info.SyscallNumbers[number])
			}
		}
		policy := seccomp.Policy{DefaultAction: seccomp.ActionErrno, Syscalls: []seccomp.SyscallGroup{{Action: seccomp.ActionAllow, Names: names}}}
		plain, err := policy.Assemble()
		if err != nil {
			t.Fatal(err)
		}
		var tree []bpf.Instruction
		for _, i := range compileFilter(r) {
			tree = append(tree, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
		}
		got, want := verdictOf(t, tree), verdictOf(t, plain)
		for number := range uint32(1024) {
			testsArguments := int(number) < len(r) && len(r[number]) > 1
			if a, b := got(auditArch, number), want(auditArch, number); !testsArguments && (a == unix.SECCOMP_RET_ALLOW) != (b == unix.SECCOMP_RET_ALLOW) {
				t.Errorf("%s: call %d gets %#x, and %#x from the list", p.tier, number, a, b)
			}
			const x32, refused = 0x40000000, unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
			if got(auditArch, number|x32) != refused || got(unix.AUDIT_ARCH_I386, number) != refused || got(unix.AUDIT_ARCH_ARM, number) != refused {
				t.Errorf("%s: call %d of another architecture is not refused", p.tier, number)
			}
		}
	}
}

func TestPlanSurvivesEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.String(), 1, 4)
		word, n := func() string { return rapid.String().Draw(t, "word") + "\xff" }, func() int64 { return rapid.Int64().Draw(t, "n") }
		p := &plan{
			tier: word(), path: word(), dir: word(), args: words.Draw(t, "args"), env: words.Draw(t, "env"), group: int(n()), abi: int(n()),
			mounts: []mount{{mountFile, word(), word()}, {}}, guard: guardPlan{words.Draw(t, "hidden"), words.Draw(t, "readOnly"), "/home/u", true},
			limits: Limits{n(), n(), n(), n()}, openNetwork: true, local: words.Draw(t, "local"),
			listen: []Socket{{word(), netip.MustParseAddrPort("[::1]:53"), true}},
		}
		if got := decodePlan(p.encode()); !reflect.DeepEqual(got, p) {
			t.Fatalf("got %+v, want %+v", got, p)
		}
	})
}

// The walker must find the file that the kernel finds, in any tangle of links.
func TestWalkerAgreesWithKernel(t *testing.T) {
	scratch := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		root, _ := os.MkdirTemp(scratch, "")
		path := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "l", "m", "..", "."}), 1, 3), func(s []string) string { return strings.Join(s, "/") })
		_ = os.MkdirAll(root+"/a/b", 0o755)
		for _, link := range []string{"/l", "/a/l", "/a/b/m", "/m"} {
			_ = os.Symlink(rapid.SampledFrom([]string{"", root + "/"}).Draw(t, "base")+path.Draw(t, link), root+link)
		}
		asked := root + "/" + path.Draw(t, "asked")
		got, _, err := walker{}.follow(asked)
		want, wantErr := filepath.EvalSymlinks(asked)
		if _, kernelErr := os.Stat(asked); (err == nil) != (kernelErr == nil) || wantErr == nil && got != want {
			t.Fatalf("got %s, %v; want %s, %v", got, err, want, kernelErr)
		}
	})
}

func FuzzShebang(f *testing.F) {
	f.Add("#!/usr/bin/env -S node --flag\r\ncode")
	f.Add("#!/bin/sh\n'''exec' \"/a b/python\" \"$0\" \"$@\"\n")
	f.Add("#!\n")
	f.Fuzz(func(t *testing.T, head string) {
		words := parseShebang([]byte(head))
		if words != nil && (len(words) == 0 || !strings.HasPrefix(head, "#!")) {
			t.Fatalf("got %q", words)
		}
		for _, word := range words {
			if word == "" || strings.Contains(word, "\n") || !strings.Contains(head, word) {
				t.Fatalf("%q is no word of the script", word)
			}
		}
	})
}

func TestFileTimeLiesBetweenEarlierAndLaterChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	change := func() int64 {
		if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
		return changeTime(path)
	}
	for range 200 {
		before := change()
		now, err := fileTime()
		if after := change(); err != nil || before > now || now > after {
			t.Fatalf("%d, %d and %d are out of order: %v", before, now, after, err)
		}
	}
}
