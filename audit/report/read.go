package report

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"postern/audit"
)

// Read gives sink the rows of each log in turn, in flat memory.
func Read(paths []string, trust audit.Trust, filter Filter, sink Sink) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		s := newSession(path, file, trust, &filter, sink)
		if err = s.read(); err == nil {
			err = s.end()
		}
		if file.Close(); err != nil {
			return err
		}
	}
	return sink.Flush()
}

// [Follow] looks for new lines after each PollInterval. Where thousands of logs
// make a look costly it waits longer, up to longestPoll.
const (
	PollInterval = 200 * time.Millisecond
	longestPoll  = time.Second
)

// Follow is [Read] of whatever list returns, again and again: it goes on with
// running sessions and takes up new ones, until ctx is done. It asks for the
// trusted keys anew for each log, since a key may be made or rotated meanwhile.
func Follow(ctx context.Context, list func() ([]string, error), trust func() audit.Trust, filter Filter, sink Sink) error {
	seen := map[string]bool{}
	var running []*session
	for {
		began := time.Now()
		paths, err := list()
		if err != nil {
			return err
		}
		// goOn reports whether a session is still running after it was read.
		goOn := func(s *session) bool {
			readErr := s.read()
			if readErr == nil && s.wanted() && s.reader.Running() {
				s.poll()
				return true
			}
			if readErr == nil || errors.Is(readErr, fs.ErrNotExist) {
				readErr = s.end()
			}
			err = cmp.Or(err, readErr)
			return false
		}
		running = slices.DeleteFunc(running, func(s *session) bool { return !goOn(s) })
		keys := sync.OnceValue(trust)
		for _, path := range paths {
			if !seen[path] && err == nil {
				seen[path] = true
				if s := newSession(path, &reopener{path: path}, keys(), &filter, sink); goOn(s) {
					running = append(running, s)
				}
			}
		}
		if err = cmp.Or(err, sink.Flush()); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(max(40*time.Since(began), PollInterval), longestPoll)):
		}
	}
}

// reopener reads a file without keeping it open. Thousands of hook sessions may never end.
type reopener struct {
	path   string
	offset int64
}

func (r *reopener) Read(into []byte) (int, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	n, err := file.ReadAt(into, r.offset)
	r.offset += int64(n)
	return n, err
}
