// Package jsonedit changes a JSON file that belongs to someone else. Comments,
// order, indentation, line endings and the encoding all stay.
//
// [Open] reads a file and [File.Save] replaces it. In between, [Set] and
// [Append] make one change each. For many changes at once, [Parse] the
// text, collect an [Edit] for each from the tree, and [Apply] them together.
package jsonedit

// Kind is the type of a value.
type Kind byte

const (
	Scalar Kind = iota // a number, true, false or null
	String
	Array
	Object
)

// Node is a value and its place in the text. Its methods accept nil, which
// stands for a value that is absent.
type Node struct {
	Kind       Kind
	Text       string  // what a string says; the spelling of any other scalar
	Children   []*Node // members or elements, in order
	Start, End int     // the value's bytes

	Key              string
	KeyStart, KeyEnd int // the key's bytes; both equal Start for an element
	Comma            int // where the comma after the value is, or 0
}

// Get follows a path of keys. Of equal keys the last counts, as in JavaScript.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		members := n.Members()
		n = nil
		for _, member := range members {
			if member.Key == key {
				n = member
			}
		}
	}
	return n
}

// Members returns the members of an object, and nil for anything else.
func (n *Node) Members() []*Node { return n.childrenOf(Object) }

// Elements returns the elements of an array, and nil for anything else.
func (n *Node) Elements() []*Node { return n.childrenOf(Array) }

func (n *Node) childrenOf(kind Kind) []*Node {
	if n == nil || n.Kind != kind {
		return nil
	}
	return n.Children
}

// String returns Text, which is empty for an array, an object or nil.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}
