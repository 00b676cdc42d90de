package isolate

import (
	"slices"

	"golang.org/x/sys/unix"
)

// verdict is a piece of classic BPF that ends by returning a seccomp action.
type verdict []unix.SockFilter

func returns(action uint32) verdict { return verdict{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func allow() verdict { return returns(unix.SECCOMP_RET_ALLOW) }

func deny(errno unix.Errno) verdict { return returns(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func askInit() verdict { return returns(unix.SECCOMP_RET_USER_NOTIF) }

// Offsets in struct seccomp_data. Both architectures are little-endian, and
// every argument that a rule tests is one of which the kernel reads 32 bits.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16
)

func load(offset uint32) verdict {
	return verdict{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// branch compares the loaded word with k.
func branch(comparison uint16, k uint32, then, otherwise verdict) verdict {
	if len(then) > 255 {
		panic("isolate: a seccomp rule is too long for one jump")
	}
	jump := unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: k, Jf: uint8(len(then))}
	return slices.Concat(verdict{jump}, then, otherwise)
}

// ifArg tests whether the masked argument is one of values.
func ifArg(arg, mask uint32, values []uint32, then, otherwise verdict) verdict {
	test := append(load(offsetArgs+8*arg), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
	for i, value := range values[:len(values)-1] {
		test = append(test, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(len(values) - 1 - i)})
	}
	return append(test, branch(unix.BPF_JEQ, values[len(values)-1], then, otherwise)...)
}

const wholeArg = ^uint32(0)

// rules holds a verdict for each system call number. A gap means ENOSYS, on
// which programs fall back as they would on an older kernel.
type rules [512]verdict

func (r *rules) set(v verdict, numbers ...uintptr) {
	for _, number := range numbers {
		r[number] = v
	}
}

// compileFilter turns rules into a binary search over runs of numbers with the
// same verdict. The kernel runs a new filter once for every number, so a plain
// list would slow the launch.
func compileFilter(r *rules) []unix.SockFilter {
	type run struct {
		first uint32
		verdict
	}
	var runs []run
	unknown := deny(unix.ENOSYS)
	// The last run takes in all higher numbers, and so the x32 calls.
	for number, v := range append(r[:], nil) {
		if v == nil {
			v = unknown
		}
		if len(runs) == 0 || !slices.Equal(v, runs[len(runs)-1].verdict) {
			runs = append(runs, run{uint32(number), v})
		}
	}
	var search func([]run) verdict
	search = func(runs []run) verdict {
		if len(runs) == 1 {
			return runs[0].verdict
		}
		half := len(runs) / 2
		return branch(unix.BPF_JGE, runs[half].first, search(runs[half:]), search(runs[:half]))
	}
	foreign := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}
	return slices.Concat(load(offsetArch), verdict{foreign}, unknown, load(offsetNumber), search(runs))
}
