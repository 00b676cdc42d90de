package resident

import "testing"

func TestBurstEndsOnceAndOnlyAtRest(t *testing.T) {
	var work activity
	for i, look := range []struct {
		kib   uint64
		ended bool
	}{{500, false}, {500, false}, {4000, false}, {8000, false}, {8001, true}, {8001, false}, {8100, false}, {8100, false}} {
		if _, got := work.look(look.kib << 10); got != look.ended {
			t.Errorf("look %d: ended is %v", i, got)
		}
	}
}
