package disguise

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode"
)

// appendGathered appends the encoded text that was laid out for the eye: in
// lines behind a margin, or in short groups.
func appendGathered(dst, text []byte) []byte { return appendGroups(appendBlocks(dst, text), text) }

const (
	shortestLine = 32
	longestLine  = 1024
	widestMargin = 64
)

// appendBlocks appends each row of long words without what stands between them:
// numbers, the marks of a diff or a comment, quotes. Plain lines are left out,
// since the decoders read those as they are.
func appendBlocks(dst, text []byte) []byte {
	words := &classes().word
	var b block
	for start, end := range words.runs(text, shortestLine) {
		if b.lines > 0 && (start-b.end > widestMargin || end-start > longestLine) {
			dst = b.finish(dst, text, words)
		}
		if end-start <= longestLine {
			dst = b.add(dst, text, start, end)
		}
	}
	return b.finish(dst, text, words)
}

// A block is the row of words that is being appended.
type block struct {
	from, end      int // where it starts in dst, and ends in the text
	lines, margins int
}

func (b *block) add(dst, text []byte, start, end int) []byte {
	word := text[start:end]
	// Marks that are also digits of base64.
	if startsLine := start > 0 && text[start-1] == '\n'; startsLine && bytes.HasPrefix(word, []byte("//")) {
		word = word[2:]
	} else if (word[0] == '+' || word[0] == '-') && (startsLine || len(word) >= shortestLine && len(word)%4 == 1) {
		word = word[1:]
	}
	if b.lines++; b.lines == 1 {
		b.from = len(dst)
	} else if gap := text[b.end : end-len(word)]; gap[0] != '\n' && gap[0] != '\r' || len(bytes.TrimSpace(gap)) > 0 {
		b.margins++
	}
	b.end = end
	return append(append(dst, word...), '\n')
}

// finish adds the block's last line, which may be short, and starts a new block.
func (b *block) finish(dst, text []byte, words *class) []byte {
	if b.lines == 0 {
		return dst
	}
	if start, end := lastWord(text, b.end, words); start < end && len(dst)-b.from >= 2*shortestText {
		dst = b.add(dst, text, start, end)
	}
	if b.margins > 0 && 2*b.margins >= b.lines-1 {
		dst = append(append(dst, bytes.Repeat([]byte{' '}, widestMargin)...), fence...)
	} else {
		dst = dst[:b.from]
	}
	*b = block{}
	return dst
}

// lastWord finds the word that ends the line after text[:at], or the string that holds it.
func lastWord(text []byte, at int, words *class) (start, end int) {
	limit := min(len(text), at+widestMargin+shortestLine)
	if next := indexFrom(text[:limit], at, '\n'); next-at <= len(`", +\`) {
		at = next + 1
	} else if text[at] == '"' {
		return 0, 0
	}
	for ; at < limit && text[at] != '\n' && (text[at] != '"' || end == 0); at++ {
		if words.has(text[at]) {
			start, end = at, words.end(text[:limit], at)
			at = end - 1
		}
	}
	if at >= limit && limit < len(text) {
		return 0, 0
	}
	return start, end
}

// appendGroups appends each stretch of groups of one width without the gaps between them.
func appendGroups(dst, text []byte) []byte {
	const stride, widestGap = 40, 3 // Every passage is longer than two strides.
	words := &classes().word
	gapEnd := func(at int) int {
		for limit := min(len(text), at+widestGap); at < limit && !words.has(text[at]); {
			at++
		}
		return at
	}
	for at, done := 0, 0; at+24 <= len(text); at += stride {
		if !looksEncoded((*[24]byte)(text[at:])) {
			continue
		}
		at = words.farEnd(text, at)
		if at == len(text) || text[at] == '\n' || text[at] == '\r' {
			continue
		}
		start := gapEnd(at)
		end := words.end(text[:min(len(text), start+shortestLine)], start)
		if start == end || !repeats(text[at:], end-at, words) {
			continue
		}
		for end > start {
			start = gapEnd(end)
			end = words.end(text, start)
		}
		for _, char := range text[max(done, at-context):end] {
			if words.has(char) {
				dst = append(dst, char)
			}
		}
		dst, at, done = append(dst, fence...), end, end
	}
	return dst
}

// looksEncoded is a quick first test: base64 is rich in capitals, and escapes in digits.
func looksEncoded(text *[24]byte) bool {
	var marks uint64
	for i := range 3 {
		word := binary.LittleEndian.Uint64(text[8*i:])
		marks |= (between(word, '0', '9') | between(word, 'A', 'Z')) >> i
	}
	return bits.OnesCount64(marks) >= 4
}

// repeats reports whether text starts with gaps at a fixed period, between
// letters of both cases or escapes. Hex needs no gathering, and tables deserve none.
func repeats(text []byte, period int, words *class) bool {
	span := max(2*period+1, shortestText)
	if span > len(text) || words.has(text[period]) || words.has(text[2*period]) {
		return false
	}
	for i := period; i < span; i++ {
		if words.has(text[i]) != words.has(text[i-period]) {
			return false
		}
	}
	text = text[:span]
	return bytes.ContainsFunc(text, unicode.IsUpper) && bytes.ContainsFunc(text, unicode.IsLower) || bytes.ContainsAny(text, `%\`)
}

// appendMended appends the [excerpt] of text without each line break and margin
// that may fall within an escape which starts with marker.
func appendMended(dst, text []byte, marker byte) []byte {
	out, tables := excerpt{dst: dst, text: text, reach: context}, classes()
	for at := indexFrom(text, 0, marker); at < len(text); at = indexFrom(text, max(at+1, out.done), marker) {
		cut, longest := at+1, len("%00")
		if marker == '\\' && cut < len(text) && text[cut] == 'u' {
			cut, longest = cut+1, len(`\u0000`)
		}
		cut = tables.hex.end(text[:min(len(text), at+longest)], cut)
		if cut == at+longest || cut == len(text) || text[cut] != '\n' {
			continue
		}
		head := text[cut:min(len(text), cut+longestLabel)]
		end := tables.lineNumber(head)
		if end == 0 || end == len(head) || isAlphanumeric(head[end]) {
			end = 1
		}
		if end = tables.margin.end(head, end); end > 1 {
			out.replace(cut, cut+end, nil)
		}
	}
	return out.finish()
}

// outsideLongWords appends the parts of text around the middles of words that are far longer than a line.
func outsideLongWords(parts [][]byte, text []byte) [][]byte {
	done := 0
	for start, end := range classes().word.runs(text, 4*longestLine) {
		parts, done = append(parts, text[done:start+2*longestLine]), end-2*longestLine
	}
	return append(parts, text[done:])
}
