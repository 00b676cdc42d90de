package egress

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestFloodIsCappedAndStillCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood = 20000
		var events []Event
		journal := newJournal(func(e Event) { events = append(events, e) })
		for i := range flood {
			journal.add(Event{Kind: Refused, Host: strconv.Itoa(i), Sent: 3})
		}
		granted := Event{Kind: Connected, Host: "a.test", Port: 443}
		if journal.add(granted); !slices.Contains(events, granted) {
			t.Error("refusals pushed a connection out of the record")
		}
		time.Sleep(sumDelay)
		synctest.Wait()
		var count, sent int64
		for _, event := range events {
			count, sent = count+int64(max(event.Count, 1)), sent+event.Sent
		}
		if len(events) > refusalBurst+maxSums+2 || count != flood+1 || sent != 3*flood {
			t.Errorf("%d events stand for %d, with %d bytes", len(events), count, sent)
		}
		later := Event{Kind: Refused, Host: "later.test"}
		if journal.add(later); !slices.Contains(events, later) {
			t.Error("the cap did not lift after the flood")
		}
	})
}
