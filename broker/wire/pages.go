package wire

import (
	"hash/maphash"
	"strconv"
)

// Pages follows one walk through tools/list. Only a missing cursor ends a list,
// but many servers put "" or the same cursor on their last page, and answer
// that with a page they have already sent, or "" with an error.
type Pages struct {
	seen        map[uint64]bool
	emptyCursor bool // on the latest page
}

// MayBeWhole reports whether an error in answer to the next request ends the
// list rather than fails it.
func (p *Pages) MayBeWhole() bool { return p.emptyCursor }

// EndsAt reports whether a reply is an error that ends the list after so many
// tools: one to an empty cursor, or that of a server with only resources or prompts.
func (p *Pages) EndsAt(reply *Message, listed int) bool {
	return reply != nil && reply.Error != nil &&
		(p.MayBeWhole() || listed == 0 && string(Get(reply.Error, "code")) == strconv.Itoa(CodeMethodNotFound))
}

// Repeats reports whether an earlier page had the same cursor and the same tools,
// in any order. The list was then whole without this one.
func (p *Pages) Repeats(page *Message) bool {
	p.emptyCursor = string(page.NextCursor) == `""`
	if page.NextCursor == nil {
		return false
	}
	sum := maphash.Bytes(keySeed, page.NextCursor)
	for tool := range Elements(page.Tools) {
		sum += maphash.Bytes(keySeed, tool)
	}
	if p.seen[sum] {
		return true
	}
	if p.seen == nil {
		p.seen = map[uint64]bool{}
	}
	p.seen[sum] = true
	return false
}
