package crosscheck

import (
	"bytes"
	"encoding/binary"
)

// A haystack is a text that many quotes are looked up in. It knows which runs
// of four bytes start in each of its blocks, so a search reads only a few.
type haystack struct {
	text   []byte
	blocks []gramSet // and an empty one after the last
}

const (
	blockSize = 4 << 10
	gramSize  = 4
	gramBits  = 14
)

type gramSet [1 << gramBits / 64]uint64

func hashGram(text []byte) (word uint32, bit uint64) {
	hash := binary.LittleEndian.Uint32(text) * 0x9e3779b1 >> (32 - gramBits)
	return hash / 64, 1 << (hash % 64)
}

func newHaystack(text []byte) haystack {
	h := haystack{text, make([]gramSet, len(text)/blockSize+2)}
	for at := 0; at+gramSize <= len(text); at++ {
		word, bit := hashGram(text[at : at+gramSize])
		h.blocks[at/blockSize][word] |= bit
	}
	return h
}

// index is [bytes.Index].
func (h haystack) index(quote []byte) int {
	// A long quote is tried in as many blocks at once, so that no byte is read more than twice.
	together := 1 + len(quote)/blockSize
	for block := 0; block < len(h.blocks)-1; block++ {
		if !h.mayStartIn(block, quote) {
			continue
		}
		start := block * blockSize
		if at := bytes.Index(h.text[start:min(len(h.text), start+together*blockSize+len(quote))], quote); at >= 0 {
			return start + at
		}
		block += together - 1
	}
	return -1
}

func (h haystack) mayStartIn(block int, quote []byte) bool {
	for at := range min(len(quote)-gramSize+1, blockSize) {
		if word, bit := hashGram(quote[at:]); (h.blocks[block][word]|h.blocks[block+1][word])&bit == 0 {
			return false
		}
	}
	return true
}
