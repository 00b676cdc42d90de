package wire

import (
	"bytes"
	"hash/maphash"
	"slices"

	"postern/internal/jsonscan"
)

// keyStack finds repeated keys. It holds those of the objects that are open,
// each as 32 bits of its text's hash and then its offset.
type keyStack struct {
	keys    []uint64
	scratch []byte
}

// keySeed keeps a peer from choosing keys whose hashes collide.
var keySeed = maphash.MakeSeed()

func (k *keyStack) count() int {
	if k == nil {
		return 0
	}
	return len(k.keys)
}

func (k *keyStack) push(text []byte, start, end int) {
	const few = 1024
	if len(k.keys) == cap(k.keys) && len(k.keys) >= few {
		// Room for all that can follow, since growing in steps would double the cost.
		k.keys = slices.Grow(k.keys, 1+min(bytes.Count(text[end:], []byte(":")), len(text[end:])/len(`"":0,`)))
	}
	k.keys = append(k.keys, maphash.Bytes(keySeed, jsonscan.Text(text[start:end], &k.scratch))<<32|uint64(start))
}

// close drops all but the outer keys, and fails if two of the dropped are equal.
func (k *keyStack) close(text []byte, outer int) error {
	name := func(key uint64) []byte {
		start := int(uint32(key))
		return jsonscan.Text(text[start:jsonscan.StringEnd(text, start)], nil)
	}
	keys := k.keys[outer:]
	k.keys = k.keys[:outer]
	slices.Sort(keys)
	for i, key := range keys {
		for j := i - 1; j >= 0 && keys[j]>>32 == key>>32; j-- {
			if bytes.Equal(name(keys[j]), name(key)) {
				return invalid("the frame repeats a key at byte %d", uint32(key))
			}
		}
	}
	return nil
}

// pick consumes an object and returns its text. For each member named in keys it
// calls read, which must consume the value.
func (s *scanner) pick(keys []string, read func(key string) error) ([]byte, error) {
	return s.object(func(literal []byte) error {
		key, err := matchKey(jsonscan.Text(literal, nil), keys)
		switch {
		case err != nil:
		case key == "":
			_, err = s.value()
		default:
			err = read(key)
		}
		return err
	})
}

// matchKey returns the one of keys that name is, or "". It fails if name is
// only like one: in another case, or followed by a NUL, where C would stop.
func matchKey(name []byte, keys []string) (string, error) {
	for _, key := range keys {
		if string(name) == key {
			return key, nil
		}
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	if bytes.ContainsAny(name, "İı") { // .NET and Java take these for i; Unicode folding does not
		name = bytes.ReplaceAll(bytes.ReplaceAll(name, []byte("İ"), []byte("i")), []byte("ı"), []byte("i"))
	}
	for _, key := range keys {
		if bytes.EqualFold(name, []byte(key)) {
			return "", invalid("a key is another spelling of %q", key)
		}
	}
	return "", nil
}
