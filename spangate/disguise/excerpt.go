package disguise

// context is how far, in bytes, a window can reach from any point within it,
// with room for punctuation and indentation.
const context = 320

// lineContext is enough around the number of a line that was joined or wrapped,
// and so has lost its padding: a longer line has windows of its own.
const lineContext = 128

// fence stands between parts that were not neighbours. No encoding runs across
// its quotes, and no window across its rare letter.
const fence = `"ꀀ"`

// An excerpt is a text with some parts replaced. It leaves out whatever is too
// far from them to read differently, so most texts yield nothing.
type excerpt struct {
	dst, text []byte
	reach     int // how much it keeps on each side of a part
	done      int // the end of the last replacement
}

// replace puts with in the place of text[from:to], which follows all earlier parts.
func (e *excerpt) replace(from, to int, with []byte) {
	switch {
	case e.done == 0:
		e.done = max(0, from-e.reach)
	case from-e.done > 2*e.reach:
		e.dst = append(append(e.dst, e.text[e.done:e.done+e.reach]...), fence...)
		e.done = from - e.reach
	}
	e.dst, e.done = append(append(e.dst, e.text[e.done:from]...), with...), to
}

func (e *excerpt) finish() []byte {
	if e.done == 0 {
		return e.dst
	}
	return append(append(e.dst, e.text[e.done:min(e.done+e.reach, len(e.text))]...), fence...)
}
