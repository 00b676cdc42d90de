package wire

import (
	"bytes"
	"hash/maphash"
	"slices"

	"postern/internal/jsonscan"
)

// structure is what the decoder is not asked to check. It has no limit of depth
// to set, and remembers a key in 80 bytes where this takes 8.
type structure struct {
	tooDeep  bool
	repeated int // the offset of a key that its object already has, or 0
}

// A key is 32 bits of its text's hash, then its offset.
type key uint64

func (k key) offset() int  { return int(uint32(k)) }
func (k key) hash() uint32 { return uint32(k >> 32) }

// keySeed keeps a peer from choosing keys whose hashes collide.
var keySeed = maphash.MakeSeed()

// readStructure takes any text. Only for valid JSON does repeated mean anything.
func readStructure(text []byte) (found structure) {
	var (
		keys    = make([]key, 0, 64) // of the objects that are open
		starts  = make([]int, 0, 16) // for each open object or array, its first index in keys
		scratch []byte
	)
	for i, start, end := 0, 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if start, end = i, jsonscan.StringEnd(text, i); end < 0 {
				return found
			}
			i = end - 1
		case ':':
			if end == 0 {
				continue
			}
			if len(keys) == cap(keys) { // room for all that can follow, since growing in steps would double the cost
				keys = slices.Grow(keys, min(bytes.Count(text[i:], []byte(":")), 1+len(text[i:])/len(`"":`)))
			}
			keys = append(keys, key(maphash.Bytes(keySeed, jsonscan.Text(text[start:end], &scratch))<<32)|key(start))
			end = 0
		case '{', '[':
			if starts = append(starts, len(keys)); len(starts) > MaxDepth {
				return structure{tooDeep: true}
			}
		case '}', ']':
			if len(starts) == 0 {
				return found
			}
			first := starts[len(starts)-1]
			if found.repeated == 0 {
				found.repeated = findRepeated(text, keys[first:])
			}
			keys, starts = keys[:first], starts[:len(starts)-1]
		}
	}
	return found
}

// findRepeated sorts the keys of one object, so that equal ones are neighbours.
func findRepeated(text []byte, keys []key) (offset int) {
	name := func(k key) []byte { return jsonscan.Text(text[k.offset():jsonscan.StringEnd(text, k.offset())], nil) }
	slices.Sort(keys)
	for i, k := range keys {
		for j := i - 1; j >= 0 && keys[j].hash() == k.hash(); j-- {
			if bytes.Equal(name(keys[j]), name(k)) {
				return k.offset()
			}
		}
	}
	return 0
}
