package audit

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Scope says what to verify, and what to demand of it.
type Scope struct {
	Path  string // a log, or a folder of them
	Trust Trust
	Tip   *Hash // some log must end in this line
	// AllowOpen lets running sessions pass. Only the owner can know that they do run.
	AllowOpen bool
}

// Report is what was found in a [Scope].
type Report struct {
	Status  Status                `json:"status"`
	Path    string                `json:"path"`
	Folder  bool                  `json:"folder"`
	Fault   *Fault                `json:"fault,omitzero"` // of the first log that has one
	Checks  map[string]Conclusion `json:"checks"`
	Counts  Counts                `json:"counts"`
	Removed []Removal             `json:"removed,omitempty"`
	Logs    []*Result             `json:"logs"`
}

// Removal is a log that is known to have existed, and is not there.
type Removal struct {
	ID        string `json:"id"`
	Evidence  string `json:"evidence"`
	Witnessed bool   `json:"witnessed,omitzero"`
	// Forgotten says that the owner has owned up to it with [Forget]. That
	// cannot excuse a witnessed log, since a witness guards against the owner.
	Forgotten bool `json:"forgotten,omitzero"`
}

// Verify checks a log, or all logs under a folder. An error means that
// something could not be read.
func Verify(scope Scope) (*Report, error) {
	info, err := os.Stat(scope.Path)
	if err != nil {
		return nil, err
	}
	report := &Report{Path: scope.Path, Folder: info.IsDir()}
	paths, pointers := []string{scope.Path}, []string(nil)
	if report.Folder {
		if paths, pointers, err = walk(scope.Path); err != nil {
			return nil, err
		}
	}
	if report.Logs, err = verifyAll(paths, scope.Trust); err != nil {
		return nil, err
	}
	if report.Folder {
		if report.Removed, err = findRemoved(report.Logs, pointers, scope.Trust.Anchors); err != nil {
			return nil, err
		}
	}
	report.conclude(scope)
	return report, nil
}

func verifyAll(paths []string, trust Trust) ([]*Result, error) {
	const mostWorkers = 8 // Each may hold maxBuffer.
	results := make([]*Result, len(paths))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostWorkers))
	for i, path := range paths {
		group.Go(func() (err error) {
			results[i], err = VerifyFile(path, trust)
			return err
		})
	}
	return results, group.Wait()
}

// findRemoved follows every mention of a log: by the next log, by its folder's
// pointer, and by a witness.
func findRemoved(logs []*Result, pointers []string, anchors Anchors) ([]Removal, error) {
	byID, damaged, forgotten := map[string]*Result{}, map[string]bool{}, map[string]bool{}
	for _, log := range logs {
		if log.Vouched.Lines > 0 {
			byID[log.Session.ID] = log
		} else {
			damaged[filepath.Base(log.File)] = true
		}
		if log.Status == Verified && !log.Seal.Late {
			for _, id := range log.forgotten {
				forgotten[id] = true
			}
		}
	}
	removed := map[string]Removal{}
	follow := func(link Link, dir, evidence string) {
		switch log := byID[link.ID]; {
		case !ValidID(link.ID), log != nil && log.first == link.Hash, damaged[link.ID+Extension]:
		case log != nil:
			removed[link.ID] = Removal{ID: link.ID, Evidence: "another log took its id; " + evidence}
		case !begunMeanwhile(link, dir):
			removed[link.ID] = Removal{ID: link.ID, Evidence: evidence, Forgotten: forgotten[link.ID]}
		}
	}
	for _, path := range pointers {
		link, err := readLatest(path)
		if err != nil {
			return nil, err
		}
		follow(link, filepath.Dir(path), "the folder names it as its latest")
	}
	for _, log := range logs {
		if log.Vouched.Lines > 0 {
			follow(log.Session.After, filepath.Dir(log.File), log.Session.ID+" was begun after it")
		}
	}
	for id := range anchors {
		if byID[id] == nil {
			removed[id] = Removal{ID: id, Evidence: "the witness saw it, and no sound log here has its id", Witnessed: true}
		}
	}
	return slices.SortedFunc(maps.Values(removed), func(a, b Removal) int { return cmp.Compare(a.ID, b.ID) }), nil
}

func readLatest(path string) (Link, error) {
	file, err := os.Open(path)
	if err != nil {
		return Link{}, err
	}
	defer file.Close()
	_ = waitLock(file) // Media that cannot lock have no writers either.
	return readPointer(file)
}

// begunMeanwhile reports whether a log appeared after the folder was listed.
func begunMeanwhile(link Link, dir string) bool {
	glance, err := Peek(filepath.Join(dir, link.ID+Extension))
	return err == nil && glance.first == link.Hash
}

// Files returns the paths of the report's logs.
func (r *Report) Files() []string {
	files := make([]string, len(r.Logs))
	for i, log := range r.Logs {
		files[i] = log.File
	}
	return files
}
