// Package disguise undoes the mechanical ways in which a message can hide
// text: [Unwrapper] takes off encodings, and [Joiner] puts together pieces
// spread over fields and over calls.
//
// Neither needs to be sure. A wrong guess yields noise that matches nothing, so
// each offers every plausible reading and leaves the judging to its caller.
package disguise

import (
	"bytes"
	"errors"
	"fmt"

	"postern/spangate/fingerprint"
)

// The bounds on decoding one message.
const (
	// MaxDepth is the number of encodings that may wrap one another.
	MaxDepth = 8
	// A message may decode to baseBudget bytes, and budgetPerByte more for each of its own.
	baseBudget    = 32 << 20
	budgetPerByte = 16
)

// keptBuffer is the size up to which a buffer waits for the next message.
const keptBuffer = 8 << 20

// ErrBound means that a message could not be read to the bottom.
var ErrBound = errors.New("the message exceeds the tripwire's decoding bound")

// errStop unwinds the recursion once the visitor has seen enough.
var errStop = errors.New("stopped")

// Unwrapper finds the readings of texts. It reuses its buffers, so each
// goroutine needs its own.
type Unwrapper struct {
	visit   func(symbols []byte) (more bool)
	budget  int
	symbols []byte
	digits  []byte
	levels  [MaxDepth + 1]level
}

// A level holds the readings of one text, while those below them are found.
type level struct{ plain, unescaped, numberless, gathered, text, binary []byte }

// Unwrap calls visit with the symbols, as [fingerprint.Normalize] gives them,
// of each text and of all that it decodes to, until visit returns false. The
// texts share one budget. The only error is [ErrBound].
func (u *Unwrapper) Unwrap(texts [][]byte, visit func(symbols []byte) (more bool)) error {
	u.visit, u.budget = visit, baseBudget
	defer u.shed()
	for _, text := range texts {
		u.budget += budgetPerByte * len(text)
		if err := u.read(text, 0); errors.Is(err, errStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// shed lets go of buffers that only a rare message needs.
func (u *Unwrapper) shed() {
	if cap(u.symbols) > keptBuffer {
		*u = Unwrapper{}
	}
}

// read offers every reading of text, which lay under depth encodings.
func (u *Unwrapper) read(text []byte, depth int) error {
	if len(text) < shortestText {
		return nil
	}
	if depth > MaxDepth {
		return errTooDeep()
	}
	// Lookalikes and entities are no layers of their own. Pages are full of them
	// and of the other escapes, and would be read in every order of all these.
	level := &u.levels[depth]
	defer level.shed()
	if level.plain = rewrite(level.plain[:0], text, len(text), lookalikeMarkers, lookalike); len(level.plain) > 0 {
		// A wide character may also be noise between the digits of base64.
		if bytes.IndexByte(text, "！"[0]) >= 0 {
			if err := u.readBase64(text, depth); err != nil {
				return err
			}
		}
		text = level.plain
	}
	if err := each(text, depth, u.offer, u.readBase64, u.readEscapes, u.readLayout); err != nil {
		return err
	}
	level.unescaped = rewrite(level.unescaped[:0], text, context, "&", entity)
	return each(level.unescaped, depth, u.offer, u.readBase64, u.readLayout)
}

func (l *level) shed() {
	if cap(l.plain)+cap(l.unescaped)+cap(l.numberless)+cap(l.gathered)+cap(l.text)+cap(l.binary) > 2*keptBuffer {
		*l = level{}
	}
}

// each takes text through the steps, until one fails.
func each(text []byte, depth int, steps ...func([]byte, int) error) (err error) {
	for i := 0; i < len(steps) && err == nil && len(text) >= shortestText; i++ {
		err = steps[i](text, depth)
	}
	return err
}

// offer hands out the symbols of text, and reads the hex among them.
func (u *Unwrapper) offer(text []byte, depth int) error {
	if err := u.spend(len(text)); err != nil {
		return err
	}
	if u.symbols = fingerprint.Normalize(u.symbols[:0], text); !u.visit(u.symbols) {
		return errStop
	}
	return u.readHex(depth)
}

func (u *Unwrapper) spend(size int) error {
	if u.budget -= size; u.budget < 0 {
		return fmt.Errorf("%w: it expands to more than %d MiB plus %d times its size", ErrBound, baseBudget>>20, budgetPerByte)
	}
	return nil
}

func errTooDeep() error {
	return fmt.Errorf("%w: it is encoded more than %d times over", ErrBound, MaxDepth)
}

func (u *Unwrapper) readEscapes(text []byte, depth int) error {
	// One kind at a time: the text under one may itself hold what looks like another.
	level := &u.levels[depth]
	for _, kind := range [...]struct {
		marker string
		read   escape
	}{{`\`, acrossLines(backslashEscape)}, {"%", acrossLines(percentEscape)}} {
		level.text = rewrite(level.text[:0], text, context, kind.marker, kind.read)
		if err := u.read(level.text, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// readLayout takes off what is added for display: numbers, margins and gaps.
// It does so once, since a table would look like line numbers at every depth.
func (u *Unwrapper) readLayout(text []byte, depth int) error {
	level := &u.levels[depth]
	parts := outsideLongWords(make([][]byte, 0, 1), text)
	level.numberless, level.gathered = level.numberless[:0], level.gathered[:0]
	for _, part := range parts {
		level.numberless = appendNumberless(level.numberless, part)
		level.gathered = appendMended(appendMended(appendGathered(level.gathered, part), part, '%'), part, '\\')
	}
	level.gathered = appendGathered(level.gathered, level.numberless)
	// A diff may number both the old line and the new.
	level.text = appendNumberless(level.text[:0], level.numberless)
	for _, text := range [...][]byte{level.text, level.numberless} {
		if err := each(text, depth, u.offer); err != nil {
			return err
		}
	}
	level.numberless = level.numberless[:0]
	for _, part := range parts {
		level.numberless = appendUncounted(level.numberless, part)
	}
	if err := each(level.numberless, depth, u.offer); err != nil {
		return err
	}
	return each(level.gathered, depth, u.offer, u.readBase64, u.readEscapes)
}
