package remote

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readEvents(stream io.Reader) (events []string) {
	var at cursor
	reader := newEventReader(stream, &at, func() {})
	for {
		name, data, err := reader.next()
		if err != nil {
			return append(events, fmt.Sprint(at))
		}
		events = append(events, fmt.Sprintf("%s %s %s", at.lastID, name, data))
	}
}

const sampleEvents = "\ufeffid: 1\ndata: a\ndata:  b\n\n: comment\nevent: x\ndata\n\nretry: 5\nretry: soon\ndata:c\nevent:y\n\nid: 2\ndata: cut off\n"

func TestEvents(t *testing.T) {
	want := []string{"1 message a\n b", "1 y c", "{1 5000000}"}
	if got := readEvents(strings.NewReader(sampleEvents)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Events depend neither on the line ending nor on how the stream is cut into reads.
func FuzzEvents(f *testing.F) {
	f.Add(sampleEvents)
	f.Add("data: " + strings.Repeat("x", 5000) + "\n\n\n\ndata: y\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\r", "")
		want := readEvents(strings.NewReader(text))
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			stream := strings.ReplaceAll(text, "\n", ending)
			for _, reader := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
				if got := readEvents(reader); !slices.Equal(got, want) {
					t.Fatalf("with %q: got %q, want %q", ending, got, want)
				}
			}
		}
	})
}
