package isolate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"postern/internal/userpath"
)

// The bounds on the search of the grants, which goes level by level.
const (
	searchBeforeStart = 20_000      // folder entries, however long that takes
	longestDelay      = time.Second // of the start, for the sake of more
	entriesAtATime    = 1000
	searchInAll       = 2_000_000 // folder entries
	folderCost        = 10        // opening one takes as long as this many entries
	mostWatches       = 8192      // they come out of an allowance that all the user's programs share
)

// guard looks after the inside of the grants. It hides secrets, makes code
// files read-only, and goes on watching, because a mount is lost when the host
// replaces the file beneath it, and cannot be put on a name that does not exist.
//
// The landlock tier has no view to change. There the guard only reports.
type guard struct {
	*plan
	view   *view
	notify func(Notice)

	mu       sync.Mutex
	watcher  watcher
	queue    []folder
	budget   int
	started  int64            // in nanoseconds; 0 until the command runs
	known    map[string]bool  // code files from before the command could write; false once removed
	stamps   map[string]int64 // their change times, where no mount keeps them as they are
	reported map[string]bool
	notable  map[string]bool // last elements, in lower case, of all paths that need care
	first    map[string]bool // folders that were queued ahead of their turn
	lost     bool            // events were, so a search has to finish

	secrets map[string][]string // the names of the hidden files, by folder
	store   *store              // nil while there is no replica
}

type folder struct {
	path  string
	fresh bool // it appeared, or got this name, while the command ran
	code  bool // it is a code file or lies in one, and is not granted by name

	program bool // it is the program's and in no grant, so only what the plan covers is hidden
	screen  *screened
}

// newGuard protects as much as it can search quickly. It returns nil if there is nothing to guard.
func newGuard(p *plan, v *view, notify func(Notice)) (*guard, error) {
	g := &guard{plan: p, view: v, notify: notify, known: map[string]bool{}, stamps: map[string]int64{}, reported: map[string]bool{}, secrets: map[string][]string{}}
	if g.enqueueRoots(); len(g.queue) == 0 {
		return nil, nil
	}
	g.watcher, g.notable, g.first = newWatcher(v == nil), notableNames(), map[string]bool{}
	for _, m := range p.mounts {
		if m.kind > mountFolder && v != nil {
			if err := v.pinParents(m.path); err != nil {
				return nil, fmt.Errorf("cannot keep the folders above %s in place: %w", m.path, err)
			}
		}
	}
	// The places known by path come first, however wide the grant.
	for _, path := range slices.Concat(p.guard.hidden, p.guard.readOnly) {
		g.notable[strings.ToLower(filepath.Base(path))] = true
		grant := p.enclosing(filepath.Dir(path))
		for above := range upward(filepath.Dir(path)) {
			if g.guards(grant.kind) && userpath.Within(above, grant.path) && above != grant.path && !g.first[above] {
				g.queue, g.first[above] = append(g.queue, folder{path: above}), true
			}
		}
	}
	slices.SortFunc(g.queue, func(a, b folder) int { return strings.Compare(a.path, b.path) })
	deadline := time.Now().Add(longestDelay)
	err := g.search(searchBeforeStart, len(g.queue))
	for err == nil && len(g.queue) > 0 && !p.guard.hurried && time.Now().Before(deadline) {
		err = g.search(entriesAtATime, 0)
	}
	if err == nil && v != nil {
		err = g.replicate()
	}
	if err != nil {
		return nil, err
	}
	if g.started, err = fileTime(); len(g.queue) > 0 {
		g.started-- // a change within this very tick counts too
		g.warnWide(g.queue[0].path)
	}
	return g, err
}

func (g *guard) guards(kind mountKind) bool {
	return kind == mountWrite || kind == mountRead && g.view != nil
}

// enqueueRoots starts a search with the grants, and the program's folders that hold a hidden file.
func (g *guard) enqueueRoots() {
	g.queue, g.budget = nil, searchInAll
	queued := map[string]bool{}
	for _, m := range g.mounts {
		if g.guards(m.kind) {
			g.queue = append(g.queue, folder{path: m.path})
		}
		if dir := filepath.Dir(m.path); m.kind == mountNoFile && !queued[dir] && g.enclosing(dir).kind == mountReadOnly {
			g.queue, queued[dir] = append(g.queue, folder{path: dir, program: true}), true
		}
	}
}

// search takes folders from the queue until it has seen so many entries and so many folders.
func (g *guard) search(entries, folders int) (err error) {
	for until := g.budget - entries; len(g.queue) > 0 && (g.budget > until || folders > 0); folders-- {
		next := g.queue[0]
		g.queue = g.queue[1:]
		err = errors.Join(err, g.searchFolder(next))
	}
	if len(g.queue) > 0 && g.budget <= 0 {
		g.warnWide(g.queue[0].path)
		g.queue = nil
	}
	return err
}

func (g *guard) searchFolder(dir folder) error {
	g.budget -= folderCost
	dir.code = dir.code || g.known[dir.path] // a link or a git config has named it since it was queued
	// The watch comes first, so that no entry slips in unseen.
	if err := g.addWatch(dir); errors.Is(err, errNoWatch) {
		g.warnWide(dir.path)
	}
	entries, err := readFolder(unix.AT_FDCWD, dir.path)
	if errors.Is(err, fs.ErrPermission) && ownedByCaller(dir.path) {
		// The command could unlock it again, and find all inside unguarded.
		if dir.fresh || g.view == nil {
			g.report(Notice{NoticeUnguarded, dir.path, dir.path + " cannot be listed, so nothing in it is watched"})
			return nil
		}
		g.report(Notice{NoticeUnguarded, dir.path, dir.path + " is hidden, since its mode keeps Postern from checking it; 'chmod u+rx' shows it"})
		return g.view.hide(dir.path)
	}
	g.budget -= len(entries)
	err = nil
	for _, entry := range entries {
		err = errors.Join(err, g.visit(dir, entry.Name(), entry.Type()))
	}
	if g.secrets[dir.path] != nil {
		for _, entry := range entries {
			err = errors.Join(err, g.hideCopy(dir.path, entry.Name(), entry.Type()))
		}
	}
	return err
}

func readFolder(from int, path string) ([]fs.DirEntry, error) {
	fd, err := openExact(from, path+"/.", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	return dir.ReadDir(-1)
}

func ownedByCaller(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && int(stat.Uid) == os.Geteuid()
}

// visit handles one entry of a folder in a grant.
func (g *guard) visit(dir folder, name string, kind fs.FileMode) (err error) {
	if dir.program {
		if path := filepath.Join(dir.path, name); g.enclosing(path).kind == mountNoFile {
			return g.hide(path)
		}
		return nil
	}
	if dir.fresh && (name == "HEAD" || name == "objects") {
		g.reportAssembledRepository(dir.path)
	}
	notable := g.notable[strings.ToLower(name)]
	if !notable && !dir.code && !kind.IsDir() {
		return nil
	}
	path := strings.TrimSuffix(dir.path, "/") + "/" + name
	secret := notable && g.isHidden(path)
	// A planted .ssh or MCP config runs code too.
	code := secret || notable && (slices.Contains(g.guard.readOnly, path) || runsCode(path, kind.IsDir()))
	link := kind&fs.ModeSymlink != 0
	if !code && !dir.code && !kind.IsDir() {
		return nil
	}
	grant := g.enclosing(path)
	if grant.path == path && (grant.kind.fromHost() || !secret) {
		return nil // granted by name, or the sandbox's own
	}
	if grant.path == path {
		grant = g.enclosing(dir.path)
	}
	switch {
	case grant.kind != mountWrite:
	case code && !dir.code, dir.code && g.view == nil:
		err = g.guardCode(path, dir.fresh, secret && !link)
	case dir.code && !dir.fresh && !kind.IsDir() && g.changedSinceStart(path):
		g.reportCode(path) // the command got there before the search
	}
	switch {
	case g.view != nil && secret && !link:
		return errors.Join(err, g.hide(path))
	case link && !dir.fresh:
		return errors.Join(err, g.guardLink(path, secret))
	case code && !dir.fresh && grant.kind == mountWrite && slices.Contains(gitConfigs, name) && !kind.IsDir():
		for _, named := range namedByGitConfig(path, g.guard.home) {
			err = errors.Join(err, g.guardTarget(named, false))
		}
	case kind.IsDir() && !isBulk(path):
		next := folder{path: path, fresh: dir.fresh, code: dir.code || code}
		switch {
		case dir.fresh:
			return errors.Join(err, g.searchFresh(next))
		case g.first[path] && !g.lost:
		case notable: // such as .git: no number of other folders may delay it
			return errors.Join(err, g.searchFolder(next))
		default:
			g.queue = append(g.queue, next)
		}
	}
	return err
}

// searchFresh searches a new folder ahead of the queue.
func (g *guard) searchFresh(dir folder) error {
	if g.watcher.full() {
		g.warnWide(dir.path)
		if g.budget <= 0 {
			return nil
		}
	}
	return g.searchFolder(dir)
}

// guardCode makes a code file read-only, or reports it if the command may
// have written it. A new one stays writable, or "git init" could not finish.
func (g *guard) guardCode(path string, fresh, willHide bool) error {
	present, known := g.known[path]
	protected := present && g.view != nil // then only the host can have replaced it
	if !protected && (fresh || g.changedSinceStart(path)) {
		if g.reportCode(path); !known {
			return nil
		}
	}
	g.known[path] = true
	if g.view == nil && g.started == 0 {
		g.stamps[path] = changeTime(path)
	}
	if g.view == nil || willHide {
		return nil
	}
	return g.view.protect(path)
}
