//go:build unix

package isolate

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// plan is the caller's complete instruction to the init. Every decision about
// paths is made before it is sent.
type plan struct {
	tier      Tier
	path, dir string
	args, env []string
	group     int // the process group to join in the tier None; 0 is a new one

	abi         int     // of Landlock; 0 is none
	mounts      []mount // sorted by path
	guard       guardPlan
	limits      Limits
	openNetwork bool
	listen      []Socket
	local       []string // prefixes
}

// mount is one element of the sandbox's view of the files. The landlock tier
// has no mounts, and takes each as a rule for the host's own path.
type mount struct {
	kind mountKind
	path string // real, and the same inside as outside
	data string // a link's target or a file's content
}

type mountKind int

// Where two mounts have the same path, the later kind wins.
const (
	mountLink     mountKind = iota // a symbolic link
	mountListed                    // in the landlock tier, a folder whose names can be read
	mountFolder                    // an empty folder, unless something is there
	mountReadOnly                  // the host's file or folder, which the program needs
	mountEmpty                     // a read-only folder that holds only the mounts beneath it
	mountNoFile                    // a file that cannot be opened
	mountTemp                      // a private, writable folder in memory
	mountProc                      // the sandbox's own processes
	mountPts                       // the sandbox's own terminals
	mountRead                      // a read grant
	mountWrite                     // a write grant
	mountHome                      // the private home
	mountDevice                    // the host's device, to read and write
	mountFile                      // a file with given content
)

// enclosing returns the mount that decides about a real path.
func (p *plan) enclosing(path string) mount {
	for above := range upward(path) {
		if i, found := slices.BinarySearchFunc(p.mounts, mount{path: above}, byPath); found && p.mounts[i].kind > mountFolder {
			return p.mounts[i]
		}
	}
	return mount{}
}

func byPath(a, b mount) int { return strings.Compare(a.path, b.path) }

// guardPlan is what the init needs to look after the inside of the grants.
type guardPlan struct {
	hidden   []string // real paths to hide whenever they exist
	readOnly []string // real paths that run code, beside those known by name
	home     string   // the user's
	hurried  bool     // see [Assume.SlowDisk]
}

// transcribe lists the fields once, for writing and for reading.
func (p *plan) transcribe(c *codec) {
	for _, s := range []*string{&p.tier, &p.path, &p.dir, &p.guard.home} {
		c.word(s)
	}
	for _, s := range []*[]string{&p.args, &p.env, &p.local, &p.guard.hidden, &p.guard.readOnly} {
		list(c, s, c.word)
	}
	for _, n := range []*int64{&p.limits.Processes, &p.limits.Memory, &p.limits.OpenFiles, &p.limits.Tmp} {
		number(c, n)
	}
	number(c, &p.group)
	number(c, &p.abi)
	c.flag(&p.openNetwork)
	c.flag(&p.guard.hurried)
	list(c, &p.listen, func(s *Socket) {
		address := s.Addr.String()
		c.word(&s.Network)
		c.word(&address)
		c.flag(&s.Optional)
		s.Addr, _ = netip.ParseAddrPort(address)
	})
	list(c, &p.mounts, func(m *mount) {
		number(c, &m.kind)
		c.word(&m.path)
		c.word(&m.data)
	})
}

func (p *plan) encode() []string {
	var c codec
	p.transcribe(&c)
	return c.words
}

func decodePlan(words []string) *plan {
	var p plan
	p.transcribe(&codec{words: words, reading: true})
	return &p
}

// codec turns values into words or back. Unlike JSON it keeps paths that are
// not UTF-8, and costs the launch no reflection.
type codec struct {
	words   []string
	reading bool
}

func (c *codec) word(s *string) {
	if c.reading {
		*s, c.words = c.words[0], c.words[1:]
	} else {
		c.words = append(c.words, *s)
	}
}

func (c *codec) flag(b *bool) {
	word := strconv.FormatBool(*b)
	c.word(&word)
	*b = word == "true"
}

func number[T ~int | ~int64](c *codec, n *T) {
	word := strconv.FormatInt(int64(*n), 10)
	c.word(&word)
	value, _ := strconv.ParseInt(word, 10, 64)
	*n = T(value)
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	count := len(*items)
	number(c, &count)
	if c.reading && count > 0 {
		*items = make([]T, count)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}

func atoi(word string) int {
	n, _ := strconv.Atoi(word)
	return n
}
