package fingerprint

import (
	"encoding/binary"
	"math/bits"
)

// A window is a run of minWindow to maxWindow symbols, in three parts:
//
//	head | core | tail
//
// The core starts at an anchor and is minCore long plus a multiple of coreStep.
// So a search need only try those lengths at the anchors of a message, a
// quarter of its positions. What is left over at both ends is checked last.
const (
	minWindow = 24
	maxWindow = 96
	minCore   = 20
	coreStep  = 4
	maxHead   = 15
)

// Window is the fingerprint of a run of symbols, and where that run is.
type Window struct {
	// From the top: 40 bits of the core's hash, 10 of the hash of head and tail,
	// 4 and 2 for their lengths, and 8 that count the lines after the first.
	key    uint64
	prefix uint32 // the hash of the shortest core
	Line   uint32 // counts from 1; callers may renumber
}

// Sum is equal for windows with the same symbols.
func (w Window) Sum() uint64 { return w.key>>8 ^ uint64(w.prefix)<<32 }

// MoreLines is how many lines the window touches after its first.
func (w Window) MoreLines() int { return int(uint8(w.key)) }

// newWindow fails for the rare run that has no anchor near its start, or filler for a core.
func newWindow(scratch *batch, symbols []byte, line, moreLines int) (Window, bool) {
	head := 0
	for ; !isAnchor(symbols[head:]); head++ {
		if head == min(maxHead, len(symbols)-minCore) {
			return Window{}, false
		}
	}
	tail := (len(symbols) - head) % coreStep
	// Only ten bits vouch for the head and the tail, too few beside a core that any padding matches.
	if !isVaried(symbols[head:len(symbols)-tail], 3) {
		return Window{}, false
	}
	cores := hashCores(scratch, symbols[head:])
	key := cores[len(cores)-1]>>24<<24 | hashEnds(symbols)<<14 | uint64(head<<10|tail<<8|min(moreLines, 0xff))
	return Window{key, uint32(cores[0] >> 32), uint32(line)}, true
}

// around returns the window's symbols, if symbols[start:end], which has the
// hash of its core, lies between its head and its tail.
func (w Window) around(symbols []byte, start, end int) []byte {
	head, tail := int(w.key>>10&15), int(w.key>>8&3)
	if start < head || end+tail > len(symbols) {
		return nil
	}
	if symbols = symbols[start-head : end+tail]; hashEnds(symbols) != w.key>>14&0x3ff {
		return nil
	}
	return symbols
}

// The hashes are part of the index format. They need not resist forgery: a
// collision can only block a message.
const (
	odd1 = 0x9e3779b97f4a7c15
	odd2 = 0xbf58476d1ce4e5b9
	odd3 = 0x94d049bb133111eb
)

// isAnchor holds where none of the next three positions ranks lower. Unlike a
// rule on one position's hash, that finds anchors in repetitive text too.
func isAnchor(symbols []byte) bool {
	return rank(symbols) <= min(rank(symbols[1:]), rank(symbols[2:]), rank(symbols[3:]))
}

func rank(symbols []byte) uint32 { return binary.LittleEndian.Uint32(symbols) * (odd1 >> 32) }

// stretch is the number of positions that a search takes at a time.
const stretch = 512

// anchors lists the anchors among the first n positions, as [isAnchor] would.
func anchors(into *[stretch]uint16, symbols []byte, n int) []uint16 {
	var block [stretch + 12]byte // of a known size, so that the loop checks no bounds
	copy(block[:], symbols)
	n, count := min(n, stretch), 0
	wide := func(symbols []byte) int64 { return int64(rank(symbols)) }
	a, b, c := wide(block[:]), wide(block[1:]), wide(block[2:])
	for i := 0; i < n; i += 4 {
		ahead := (*[10]byte)(block[i&(stretch-1):])
		// A difference is negative where a later position ranks lower. No branch could predict that.
		note := func(offset int, own, x, y, z int64) {
			into[count&(stretch-1)] = uint16(i + offset)
			count += 1 + int(((x-own)|(y-own)|(z-own))>>63)
		}
		d := wide(ahead[3:])
		note(0, a, b, c, d)
		a = wide(ahead[4:])
		note(1, b, c, d, a)
		b = wide(ahead[5:])
		note(2, c, d, a, b)
		c = wide(ahead[6:])
		note(3, d, a, b, c)
	}
	for count > 0 && int(into[count-1]) >= n {
		count--
	}
	return into[:count]
}

// batch holds the hashes of all the cores that start at one anchor.
type batch [(maxWindow-minCore)/coreStep + 1]uint64

func hashPrefix(symbols []byte) uint64 {
	s := (*[minCore]byte)(symbols)
	return mix(mix(binary.LittleEndian.Uint64(s[:])^odd1, binary.LittleEndian.Uint64(s[8:])^odd2)^uint64(binary.LittleEndian.Uint32(s[16:])), odd3)
}

// hashCores returns the hash of each core that symbols starts with, shortest first.
func hashCores(into *batch, symbols []byte) []uint64 {
	hashes := into[:(min(len(symbols), maxWindow)-minCore)/coreStep+1]
	hash := hashPrefix(symbols)
	hashes[0], symbols = hash, symbols[minCore:]
	for i := 1; i < len(hashes); i++ {
		hash = mix(hash^uint64(binary.LittleEndian.Uint32(symbols)), odd1)
		hashes[i], symbols = hash, symbols[coreStep:]
	}
	return hashes
}

// hashEnds returns 10 bits that depend on the first 16 symbols and the last 4,
// which hold the head and the tail.
func hashEnds(symbols []byte) uint64 {
	first := mix(binary.LittleEndian.Uint64(symbols)^odd2, binary.LittleEndian.Uint64(symbols[8:])^odd3)
	return mix(first^uint64(binary.LittleEndian.Uint32(symbols[len(symbols)-4:])), odd1) >> 54
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
