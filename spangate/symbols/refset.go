package symbols

import "slices"

// refSet lists references in order, each once. It is a hash table that empties
// in constant time, since it does so for every declaration.
type refSet struct {
	slots  []refSlot
	used   int
	serial uint32
	order  []Ref
}

type refSlot struct {
	ref    Ref
	serial uint32 // the slot is empty unless this is the set's
	hidden bool
}

func (s *refSet) reset() {
	if s.slots == nil {
		s.slots = make([]refSlot, 1<<10)
	}
	s.serial++
	s.used, s.order = 0, s.order[:0]
}

func (s *refSet) slot(ref Ref) *refSlot {
	for i := int(ref); ; i++ {
		if slot := &s.slots[i&(len(s.slots)-1)]; slot.serial != s.serial || slot.ref == ref {
			return slot
		}
	}
}

func (s *refSet) has(ref Ref) bool   { return s.slot(ref).serial == s.serial }
func (s *refSet) hides(ref Ref) bool { return s.has(ref) && s.slot(ref).hidden }
func (s *refSet) list() []Ref        { return slices.Clone(s.order) }

// hide keeps a name that is not yet in the list out of it.
func (s *refSet) hide(ref Ref) { s.insert(ref, true) }

func (s *refSet) add(ref Ref) {
	if s.insert(ref, false) {
		s.order = append(s.order, ref)
	}
}

func (s *refSet) insert(ref Ref, hidden bool) bool {
	slot := s.slot(ref)
	if slot.serial == s.serial {
		return false
	}
	*slot = refSlot{ref, s.serial, hidden}
	if s.used++; s.used > len(s.slots)/2 {
		old := s.slots
		s.slots = make([]refSlot, 2*len(old))
		for _, slot := range old {
			if slot.serial == s.serial {
				*s.slot(slot.ref) = slot
			}
		}
	}
	return true
}
