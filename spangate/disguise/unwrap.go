// Package disguise undoes the mechanical ways in which a message can hide
// text: [Unwrapper] takes off encodings, and [Joiner] puts together pieces
// spread over fields and over calls.
//
// Neither needs to be sure. A wrong guess yields noise that matches nothing, so
// each offers every plausible reading and leaves the judging to its caller.
package disguise

import (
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
	levels  [MaxDepth + 1]struct{ text, binary []byte }
}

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

// read offers text, which lay under depth encodings, and then decodes it.
func (u *Unwrapper) read(text []byte, depth int) error {
	if len(text) < shortestText {
		return nil
	}
	if depth > MaxDepth {
		return errTooDeep()
	}
	if err := u.offer(text); err != nil {
		return err
	}
	// Hex comes first, because it reads u.symbols.
	for _, step := range [...]func([]byte, int) error{u.readHex, u.readBase64, u.readEscapes, u.readMarkup} {
		if err := step(text, depth); err != nil {
			return err
		}
	}
	return nil
}

func (u *Unwrapper) offer(text []byte) error {
	if err := u.spend(len(text)); err != nil {
		return err
	}
	if u.symbols = fingerprint.Normalize(u.symbols[:0], text); !u.visit(u.symbols) {
		return errStop
	}
	return nil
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
		marker byte
		read   escape
	}{{'\\', acrossLines(backslashEscape)}, {'%', acrossLines(percentEscape)}, {"！"[0], fullWidth}} {
		level.text = rewrite(level.text[:0], text, kind.marker, kind.read)
		if err := u.read(level.text, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// readMarkup takes off what is added for display. Nothing hides below that, and
// a table of numbers would look like line numbers at every depth.
func (u *Unwrapper) readMarkup(text []byte, depth int) error {
	level := &u.levels[depth]
	level.text = rewrite(level.text[:0], text, '&', entity)
	if err := u.offer(level.text); err != nil {
		return err
	}
	level.text = rewrite(level.text[:0], text, '\n', lineNumber)
	if err := u.offer(level.text); err != nil {
		return err
	}
	// A diff may number both the old line and the new.
	level.binary = rewrite(level.binary[:0], level.text, '\n', lineNumber)
	return u.offer(level.binary)
}
