package audit

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sort"
)

// chain checks a log's lines in order, and keeps what it finds in a Result.
type chain struct {
	trust  Trust
	result Result
	tally  tally
	// anchors are the witnessed positions that are still ahead, nearest first.
	anchors []Anchor
	signed  []signedLine // in the block at hand
}

type signedLine struct {
	text []byte
	end  Position
}

// check takes the next whole lines. It hashes them all, and then checks only
// the last signature, which vouches for the rest.
func (c *chain) check(block []byte) {
	c.signed = c.signed[:0]
	var fault *Fault
	for len(block) > 0 && fault == nil {
		line := firstLine(block)
		block = block[len(line):]
		fault = c.step(line, block)
	}
	if forged := c.checkSignatures(); forged != nil {
		fault = forged // It lies before any line that step refused.
	}
	c.result.Fault = fault
}

func (c *chain) step(line, following []byte) *Fault {
	r := &c.result
	number := r.Lines + 1
	f, ok := parseFrame(line)
	switch {
	case r.Seal != nil:
		return faultf(CheckChain, number, "something was added after the seal")
	case !ok || len(line) > MaxLine:
		return malformed(line, number)
	case f.seq != number:
		return faultf(CheckChain, number, "record %d stands here: a line was dropped, added, repeated or moved", f.seq)
	case !f.follows(r.Tip):
		return c.blame(line, &f, following)
	}
	if fault := c.read(line, &f); fault != nil {
		return fault
	}
	r.Position = Position{number, r.Size + int64(len(line)), sha256.Sum256(line)}
	if f.sig != nil {
		c.signed = append(c.signed, signedLine{line, r.Position})
	}
	for len(c.anchors) > 0 && c.anchors[0].Lines == number {
		if c.anchors[0].Tip == r.Tip {
			r.Witnessed = number
		} else {
			c.tally.object(faultf(CheckWitness, number, "the log was rewritten: this is not the line that the witness saw"))
		}
		c.anchors = c.anchors[1:]
	}
	return nil
}

func malformed(line []byte, number uint64) *Fault {
	switch {
	case bytes.HasSuffix(line, []byte("}\r\n")):
		return faultf(CheckChain, number, "its line end was changed to CRLF; a log must be copied byte for byte")
	case number == 1 && bytes.HasPrefix(line, []byte("\ufeff")):
		return faultf(CheckChain, number, "a byte order mark was added; a log must be copied byte for byte")
	case number == 1 && !LooksLikeLog(line):
		return faultf(CheckChain, number, "this is not the header of a Postern log")
	}
	return faultf(CheckChain, number, "this is not a record as Postern writes them: it was changed or added")
}

// blame decides which of two lines that do not link was changed. It was the
// first if the second is borne out by its successor, or for want of one by its
// signature. That alone is weaker, since a line from another log has one too.
func (c *chain) blame(line []byte, f *frame, following []byte) *Fault {
	r := &c.result
	firstIsSigned := r.Vouched.Lines == r.Lines || len(c.signed) > 0 && c.signed[len(c.signed)-1].end.Lines == r.Lines
	if !firstIsSigned {
		next, ok := parseFrame(firstLine(following))
		succeeded := ok && next.seq == f.seq+1
		if succeeded && next.follows(sha256.Sum256(line)) || !succeeded && f.sig != nil && f.signedBy(r.Session.Key) {
			return faultf(CheckChain, r.Lines, "the next record does not hold its hash: it was changed, or what follows is from another log")
		}
	}
	return faultf(CheckChain, f.seq, "it does not follow from the record before it: it was changed or added")
}

// read takes in what a well-linked line says.
func (c *chain) read(line []byte, f *frame) *Fault {
	switch {
	case f.is(TypeHeader) != (f.seq == 1):
		return faultf(CheckChain, f.seq, "a log has one header, on its first line")
	case !f.is(TypeHeader) && !f.is(TypeSeal):
		return c.tally.count(line, f, &c.result)
	case f.sig == nil:
		return faultf(CheckSignatures, f.seq, "the %s is not signed", f.lineType)
	case f.is(TypeHeader):
		return c.readHeader(line, f)
	}
	seal := new(Seal)
	if decode(line, seal) != nil {
		return malformed(line, f.seq)
	}
	c.result.Seal = seal
	return nil
}

func (c *chain) readHeader(line []byte, f *frame) *Fault {
	if version, _, ok := cutNumber(f.members, `,"version":`); ok && version != Version {
		return faultf(CheckChain, 1, "the log has format version %d, and this Postern reads version %d; upgrade it", version, Version)
	}
	session := new(Session)
	if decode(line, session) != nil || session.Version != Version || !ValidID(session.ID) {
		return malformed(line, 1)
	}
	c.result.Session, c.result.first = session, sha256.Sum256(line)
	if !slices.Contains(c.trust.Keys, session.Key) {
		return faultf(CheckSignatures, 1, "it is not signed by a trusted key; get the signer's key from the signer, and give it as --pubkey")
	}
	c.anchors = c.trust.Anchors.of(session.ID)
	return nil
}

// checkSignatures vouches for the block up to its last good signature. Whoever
// changes a line and mends the chain spoils every signature from there on, so
// the first bad one is found by bisection.
func (c *chain) checkSignatures() *Fault {
	r := &c.result
	bad := func(i int) bool {
		f, _ := parseFrame(c.signed[i].text)
		return !f.signedBy(r.Session.Key)
	}
	good := len(c.signed)
	if good > 0 && bad(good-1) {
		good = sort.Search(good-1, bad)
	}
	if good > 0 {
		r.Vouched = c.signed[good-1].end
	}
	if good == len(c.signed) {
		return nil
	}
	line := c.signed[good].end.Lines
	if line > r.Vouched.Lines+1 {
		return faultf(CheckSignatures, line, "its signature is wrong: it was changed, or a record since number %d was", r.Vouched.Lines+1)
	}
	return faultf(CheckSignatures, line, "its signature is wrong: it was changed")
}

// end takes what follows the last line feed, and settles all but whether an
// unsealed log is open.
func (c *chain) end(torn []byte) {
	r := &c.result
	r.Counts.Unanswered = uint64(len(c.tally.awaited))
	if r.Fault == nil {
		r.Fault = c.lastFault(torn)
	}
	switch {
	case r.Fault != nil:
		r.Status, r.State, r.Seal = Failed, Damaged, nil
	case r.Seal != nil:
		r.Status, r.State = Verified, Sealed
	default:
		r.Status, r.State, r.Torn = Incomplete, Interrupted, len(torn)
	}
}

func (c *chain) lastFault(torn []byte) *Fault {
	r := &c.result
	switch {
	case len(torn) > 0 && r.Seal != nil:
		return faultf(CheckChain, r.Lines+1, "something was added after the seal")
	case len(torn) > 0 && !couldBeTorn(torn, r.Lines+1):
		return malformed(torn, r.Lines+1)
	case c.tally.objection != nil:
		return c.tally.objection
	case len(c.anchors) > 0:
		return faultf(CheckWitness, r.Lines+1, "the log was cut short: the witness saw %d lines", c.anchors[len(c.anchors)-1].Lines)
	case r.Seal != nil && r.Counts.Unanswered > 0:
		return faultf(CheckPairing, slices.Min(c.tally.open()), "this call was allowed, and the sealed log has no outcome for it")
	}
	return nil
}
