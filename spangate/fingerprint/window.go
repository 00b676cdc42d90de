package fingerprint

import (
	"encoding/binary"
	"math/bits"
)

// A window holds from minWindow to maxWindow symbols, in steps of windowStep.
const (
	minWindow  = 24
	maxWindow  = 96
	windowStep = 4
)

// Window is the fingerprint of a run of symbols, and where that run is.
type Window struct {
	key    uint64 // the hash of the run; its low byte counts the lines after the first
	prefix uint32 // the hash of the first minWindow symbols
	Line   uint32 // counts from 1; callers may renumber
}

// Sum is equal for windows with the same symbols.
func (w Window) Sum() uint64 { return w.key >> 8 }

// MoreLines is how many lines the window touches after its first.
func (w Window) MoreLines() int { return int(uint8(w.key)) }

func newWindow(symbols []byte, line, moreLines int) Window {
	hash := hashPrefix(symbols)
	prefix := uint32(hash >> 32)
	for n := minWindow; n < len(symbols); n += windowStep {
		hash = hashMore(hash, symbols[n:])
	}
	return Window{key: hash&^0xff | uint64(min(moreLines, 0xff)), prefix: prefix, Line: uint32(line)}
}

// The hashes are part of the index format. They need not resist forgery: a
// collision can only block a message.
const (
	odd1 = 0x9e3779b97f4a7c15
	odd2 = 0xbf58476d1ce4e5b9
	odd3 = 0x94d049bb133111eb
)

func hashPrefix(symbols []byte) uint64 {
	s := (*[minWindow]byte)(symbols)
	hi, lo := bits.Mul64(binary.LittleEndian.Uint64(s[:])^odd1, binary.LittleEndian.Uint64(s[8:])^odd2)
	hi, lo = bits.Mul64(hi^lo^binary.LittleEndian.Uint64(s[16:]), odd3)
	return hi ^ lo
}

// hashMore extends a hash by the first windowStep symbols.
func hashMore(hash uint64, symbols []byte) uint64 {
	hi, lo := bits.Mul64(hash^uint64(binary.LittleEndian.Uint32(symbols)), odd1)
	return hi ^ lo
}
