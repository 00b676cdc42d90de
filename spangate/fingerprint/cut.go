package fingerprint

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// Lengths of text are weights: counts of the characters that are not spaces.
const (
	// A passage is one line of lineWeight, or several of runWeight.
	lineWeight = 60
	runWeight  = 100
	// stride is the distance in symbols between the windows of a long line.
	stride = 16
)

// Cutter places windows in files. It reuses its buffers, so each goroutine
// needs its own. The zero value is ready.
type Cutter struct {
	secrets bool // the file is one for credentials
	symbols []byte
	marks   []mark // one for each symbol
	lines   []line // and one more that ends the last
	windows []Window
	scratch []byte
	hashes  batch
	recent  [1 << 11]uint64 // sums of this file's windows, so that repeated lines do not pile up
}

// mark holds the weight of the text before a symbol, and whether the symbol
// starts a word.
type mark uint32

func (m mark) weight() int      { return int(m >> 1) }
func (m mark) startsWord() bool { return m&1 != 0 }

// line gives the position at which a line starts, in three measures.
type line struct {
	offset, symbol, weight int32
	public                 bool // part of a licence or of a list of imports
}

// A large file is cut a segment at a time, since a Cutter's buffers take
// several times the size of what it reads. Segments overlap by far more than a passage.
const (
	segmentSize = 2 << 20
	overlap     = 16 << 10
)

// Cut returns the windows of a text file of less than 2 GiB, and its number of
// lines. name is the file's path, with slashes.
func (c *Cutter) Cut(name string, text []byte) (windows []Window, lines int) {
	clear(c.recent[:])
	var segments [][]Window
	for len(text) > segmentSize+overlap {
		next := segmentSize
		if last := bytes.LastIndexByte(text[:next], '\n'); last >= next-overlap {
			next = last + 1
		}
		segments = append(segments, slices.Clone(c.cutSegment(name, text[:segmentSize+overlap], lines)))
		text, lines = text[next:], lines+bytes.Count(text[:next], []byte("\n"))
	}
	windows = slices.Concat(append(segments, c.cutSegment(name, text, lines))...)
	return windows, lines + len(c.lines) - 1
}

// cutSegment returns windows that last until the next call.
func (c *Cutter) cutSegment(name string, text []byte, linesBefore int) []Window {
	c.read(text)
	c.secrets = holdsSecrets(name)
	c.markLicences(name)
	c.markImports(text)
	c.windows = c.windows[:0]
	for i := range len(c.lines) - 1 {
		this, next := c.lines[i], c.lines[i+1]
		if this.symbol == next.symbol {
			continue
		}
		if c.secrets {
			c.cutSecret(i, text[this.offset:next.offset])
		}
		if c.weight(i) < lineWeight || !c.cutLine(i, text[this.offset:next.offset]) {
			c.cutRun(i)
		}
	}
	for i := range c.windows {
		c.windows[i].Line += uint32(linesBefore)
	}
	return c.windows
}

// read is [Normalize], and notes where each symbol and line stands.
func (c *Cutter) read(text []byte) {
	c.symbols = slices.Grow(c.symbols[:0], len(text))[:len(text)]
	c.marks = slices.Grow(c.marks[:0], len(text))[:len(text)]
	c.lines = c.lines[:0]
	var at line
	for row := range bytes.Lines(text) {
		c.lines = append(c.lines, at)
		n, weight := readLine(c.symbols[at.symbol:], c.marks[at.symbol:], row, int(at.weight))
		at = line{offset: at.offset + int32(len(row)), symbol: at.symbol + int32(n), weight: int32(weight)}
	}
	c.lines = append(c.lines, at)
	c.symbols, c.marks = c.symbols[:at.symbol], c.marks[:at.symbol]
}

func readLine(symbols []byte, marks []mark, row []byte, weight int) (n, weightAfter int) {
	symbols, marks = symbols[:len(row)], marks[:len(row)]
	inWord := 0
	put := func(symbol, char byte) {
		symbols[n], marks[n] = symbol, mark(weight<<1|inWord^1)
		inWord = kept(symbol)
		n += inWord
		weight += (int(char) + 0xff - ' ') >> 8 // 1 above the space
	}
	for i := 0; i < len(row); {
		for ; i < len(row) && row[i] < utf8.RuneSelf; i++ {
			put(asciiSymbols[row[i]], row[i])
		}
		if i < len(row) {
			symbol, size := wideSymbol(row[i:])
			put(symbol, row[i])
			i += size
		}
	}
	return n, weight
}

func (c *Cutter) weight(i int) int { return int(c.lines[i+1].weight - c.lines[i].weight) }

// cutRun covers the passage of several lines that starts at line i.
func (c *Cutter) cutRun(i int) {
	// A passage may also start just above, on lines of brackets or a ruler,
	// where no window can.
	from := i
	for from > max(0, i-2) && c.lines[from-1].symbol == c.lines[i].symbol {
		from--
	}
	start := int(c.lines[i].symbol)
	const longestBrackets = 12
	if lead := int(c.lines[i].weight - c.lines[from].weight); lead > longestBrackets {
		if c.add(i, start, c.reach(start, int(c.lines[from].weight)+runWeight), manyOwn) {
			return
		}
		from = i
	}
	c.add(i, start, c.reach(start, int(c.lines[from].weight)+runWeight), someOwn)
}

// cutLine covers a long line, and reports whether a window starts where it does.
// Others start at its first string and its comment, and fill the gaps, to catch parts of the line.
func (c *Cutter) cutLine(i int, row []byte) bool {
	first, end := int(c.lines[i].symbol), int(c.lines[i+1].symbol)
	if end-first <= maxWindow && !c.secrets && citesLink(row) && c.add(i, first, end, someOwn) {
		return true
	}
	// The more ordinary the words, the longer the window: up to the whole line.
	covered := c.add(i, first, c.reach(first, int(c.lines[i].weight)+lineWeight), manyOwn) || c.add(i, first, end, someOwn)
	// A line that differs from a served one only at its end needs a window there.
	if end-first <= maxWindow {
		c.add(i, first, end, someOwn)
	} else {
		c.add(i, end-maxWindow, end, mostOwn)
	}
	cutPart := func(start int) bool {
		if start >= end || c.marks[start].weight()+lineWeight > int(c.lines[i+1].weight) {
			return false
		}
		_ = c.add(i, start, c.reach(start, c.marks[start].weight()+lineWeight), mostOwn) || c.add(i, start, end, mostOwn)
		return true
	}
	for start := first + stride; cutPart(start); {
		start += stride
	}
	code, _ := cutComment(row)
	for _, at := range [...]int{bytes.IndexAny(code, "\"'`"), len(code)} {
		if at > 0 && len(row)-at >= lineWeight {
			cutPart(first + c.count(row[:at]))
		}
	}
	return covered
}

// count returns the number of symbols in text.
func (c *Cutter) count(text []byte) int {
	c.scratch = Normalize(c.scratch[:0], text)
	return len(c.scratch)
}

// cutSecret covers a line of a credentials file, however short, and its value
// without the name.
func (c *Cutter) cutSecret(i int, row []byte) {
	first, end := int(c.lines[i].symbol), int(c.lines[i+1].symbol)
	if bytes.HasPrefix(bytes.TrimSpace(row), []byte("#")) || bytes.HasPrefix(row, []byte("-----")) {
		return
	}
	value := first + c.count(row[:max(0, bytes.IndexAny(row, "=:"))])
	for _, start := range slices.Compact([]int{first, value}) {
		if end-start >= minWindow && value < end {
			c.add(i, start, end, someOwn)
		}
	}
}

func holdsSecrets(name string) bool {
	base := strings.ToLower(path.Base(name))
	switch path.Ext(base) {
	case ".example", ".sample", ".template", ".dist":
		return false
	case ".env", ".envrc", ".npmrc", ".pypirc", ".netrc", ".pgpass", ".pem", ".key", ".tfvars", ".secret", ".secrets":
		return true
	}
	return strings.HasPrefix(base, ".env.") || base == "credentials"
}

// reach returns the end of the symbols from start that lie before a weight.
func (c *Cutter) reach(start, weight int) int {
	marks := c.marks[start:min(start+maxWindow, len(c.marks))]
	n, _ := slices.BinarySearch(marks, mark(weight<<1))
	if weight > int(c.lines[len(c.lines)-1].weight) && start > 0 {
		return start // The file ends first. Only a whole file may be that short.
	}
	return start + n
}

// add places a window on symbols[start:end], which starts in line i, if that
// holds enough symbols of the project's own.
func (c *Cutter) add(i, start, end, own int) bool {
	end = min(end, start+maxWindow)
	if end-start < minWindow {
		return false
	}
	last := i
	for public := c.lines[i].public; ; public = c.lines[last].public {
		if public {
			own = max(own, manyOwn)
		}
		if int(c.lines[last+1].symbol) >= end {
			break
		}
		last++
	}
	if !isVaried(c.symbols[start:end], 4) || !c.secrets && (c.isBanner(start, end) || isCounting(c.symbols[start:end])) || !c.hasOwn(i, start, end, own) {
		return false
	}
	w, ok := newWindow(&c.hashes, c.symbols[start:end], i+1, last-i)
	if recent := &c.recent[w.Sum()>>16%uint64(len(c.recent))]; ok && *recent != w.Sum() {
		*recent, c.windows = w.Sum(), append(c.windows, w)
	}
	return ok
}
