package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"postern/internal/state"
	"postern/internal/userpath"
	"postern/internal/wellknown"
	"postern/policy/internal/watch"
)

// Sources say where a policy comes from.
type Sources struct {
	State      state.Dir
	File       string // stands in for the user's file, and must exist
	ProjectDir string // the working folder; empty means no project layer
	Flags      Flags
	Warn       func(string) // may be nil
}

// Live is a policy that follows its files. It is safe for concurrent use.
type Live struct {
	sources Sources
	flags   *layer

	mu     sync.Mutex
	files  []*source
	policy *Policy
	err    error
}

// source is one policy file, which need not exist yet.
type source struct {
	file     watch.File
	required bool
	trust    *watch.File // the pin of a project's file; nil for the user's
	layer    *layer      // the last content that was valid
	err      error
}

// Open reads the policy. If a file is at fault it returns the error together
// with a usable Live, whose [Live.Current] fails until the file is mended.
func Open(s Sources) (*Live, error) {
	flags, err := s.Flags.layer()
	if err != nil {
		return nil, err
	}
	user := &source{file: watch.File{Path: s.State.Policy(), Limit: maxFileSize}}
	if s.File != "" {
		if user.file.Path, err = userpath.Expand(s.File, ""); err != nil {
			return nil, err
		}
		user.required = true
	}
	live := &Live{sources: s, flags: flags, files: []*source{user}}
	if s.ProjectDir != "" {
		if live.sources.ProjectDir, err = filepath.Abs(s.ProjectDir); err != nil {
			return nil, err
		}
		for _, path := range projectFiles(live.sources.ProjectDir) {
			if path != user.file.Path {
				live.files = append(live.files, &source{file: watch.File{Path: path, Limit: maxFileSize}, trust: new(watch.File)})
			}
		}
	}
	_, err = live.Current()
	return live, err
}

// projectFiles returns the policy file of dir, after those above it in the same
// repository, so that changing into a subfolder does not shed a guard.
func projectFiles(dir string) []string {
	own := []string{filepath.Join(dir, wellknown.ProjectPolicy)}
	for files := own; dir != filepath.Dir(dir); {
		if exists(filepath.Join(dir, ".git")) {
			return files
		}
		dir = filepath.Dir(dir)
		if path := filepath.Join(dir, wellknown.ProjectPolicy); exists(path) {
			files = append([]string{path}, files...)
		}
	}
	return own
}

// ProjectFile returns the nearest policy file that applies in dir, or else the
// path that its own would have.
func ProjectFile(dir string) string {
	files := projectFiles(dir)
	if last := len(files) - 1; last > 0 && !exists(files[last]) {
		return files[last-1]
	}
	return files[len(files)-1]
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Current returns the policy as the files have it now. While one of them is
// invalid or unreadable it returns an error, and no call may be allowed on the
// policy's word. The policy is never nil: it then has that file's last valid
// content, which still tells what to list, to redact and to deny.
func (l *Live) Current() (*Policy, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := false
	for _, s := range l.files {
		changed = s.refresh(l.sources) || changed
	}
	if changed {
		l.rebuild()
	}
	return l.policy, l.err
}

// Files returns the paths of the policy's files, whether or not they exist.
// The first is the user's.
func (l *Live) Files() []string {
	var paths []string
	for _, s := range l.files {
		paths = append(paths, s.file.Path)
	}
	return paths
}

func (l *Live) rebuild() {
	var layers []*layer
	var errs []error
	for _, s := range l.files {
		if errs = append(errs, s.err); s.layer != nil {
			layers = append(layers, s.layer)
		}
	}
	first := l.policy == nil
	l.policy, l.err = merge(append(layers, l.flags)), errors.Join(errs...)
	if l.sources.Warn == nil {
		return
	}
	if l.err != nil && !first {
		l.sources.Warn(fmt.Sprintf("calls are refused until the policy is mended: %v", l.err))
	}
	for _, layer := range l.policy.layers {
		if warning := layer.warning(); warning != "" {
			l.sources.Warn(warning)
		}
	}
}

const savingTime = 100 * time.Millisecond

// refresh reports whether the source changed.
func (s *source) refresh(from Sources) bool {
	changed := s.file.Refresh()
	if changed {
		// An editor empties a file, or moves it away, before it writes. No rule may lapse in that moment.
		if len(s.file.Data) == 0 && (s.layer != nil || s.file.Err == nil && !s.file.Settled) {
			time.Sleep(savingTime)
			s.file.Refresh()
		}
		s.load(from)
	}
	if s.trust == nil || s.layer == nil {
		return changed
	}
	if changed {
		*s.trust = watch.File{Path: trustPath(from.State, s.file.Path), Limit: maxFileSize}
	}
	if s.trust.Refresh() {
		s.layer.trusted, changed = string(s.trust.Data) == trustRecord(s.layer), true
	}
	return changed
}

func (s *source) load(from Sources) {
	switch {
	// A dangling link is a fault. A working folder that may not be entered is not.
	case (s.file.Missing() && !s.required || s.file.Err != nil && s.trust != nil) && !exists(s.file.Path):
		s.layer, s.err = nil, nil
	case s.file.Err != nil:
		s.err = fmt.Errorf("cannot read the policy: %w", s.file.Err)
	case len(s.file.Data) == 0 && s.layer != nil && len(s.layer.text) > 0:
		s.err = fmt.Errorf("%s has become empty; if you mean to have no rules, write {}", s.file.Path)
	default:
		dir := from.ProjectDir
		if s.trust != nil || dir == "" {
			dir = filepath.Dir(s.file.Path)
		}
		var next *layer
		if next, s.err = parseLayer(s.file.Path, s.file.Data, dir); s.err == nil {
			next.trusted = s.trust == nil
			s.layer = next
		}
	}
}
