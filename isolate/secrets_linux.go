package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	mostReplicated = 8192            // entries in all replicas at the start; each takes a mount
	settling       = 2 * time.Second // for which a new name may be a secret's temporary one
)

// screened is a folder that has a replica.
type screened struct {
	*replica
	settled map[string]bool        // names that look temporary, and have proved not to be
	waiting map[string]*time.Timer // those that have yet to
}

// isHidden reports whether path is a secret by its place or its name.
func (g *guard) isHidden(path string) bool {
	return slices.Contains(g.guard.hidden, path) || isSecret(path)
}

// hide covers a secret, and remembers a file so that its copies are known.
func (g *guard) hide(path string) error {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if !slices.Contains(g.secrets[dir], name) && isFile(path) {
		g.secrets[dir] = append(g.secrets[dir], name)
	}
	return g.view.hide(path)
}

// isCopy reports whether a file is named like a backup or a temporary copy of a hidden one beside it.
func (g *guard) isCopy(dir, name string) bool {
	return slices.ContainsFunc(g.secrets[dir], func(secret string) bool {
		before, after, found := strings.Cut(name, secret)
		numbered := len(after) > 1 && strings.Trim(after, "0123456789") == "" // by os.CreateTemp
		marked := strings.Trim(before, ".#") == "" && (numbered || strings.IndexAny(after, ".~#-_+") == 0 || after == "" && before != "")
		return found && marked && !matchesAny(after, []string{".example*", ".sample*", ".template*", ".dist"})
	}) && g.enclosing(filepath.Join(dir, name)).path != filepath.Join(dir, name)
}

func (g *guard) hideCopy(dir, name string, kind fs.FileMode) error {
	if !kind.IsRegular() || !g.isCopy(dir, name) {
		return nil
	}
	return g.view.hide(filepath.Join(dir, name))
}

// looksTemporary reports whether a program may have made name up, to write a
// file under it and rename that.
func looksTemporary(name string, isFolder bool) bool {
	name = strings.ToLower(name)
	return name[0] == '.' || strings.Contains(name, "tmp") || strings.Contains(name, "temp") || !isFolder && !strings.Contains(name, ".")
}

// replicate puts replicas on the folders that hold a hidden file, or are a
// known place for one. It is called before the command runs, which therefore
// never has the folders themselves open.
func (g *guard) replicate() (err error) {
	wanted := map[string]bool{}
	for _, path := range g.guard.hidden {
		wanted[filepath.Dir(path)] = true
	}
	watches := slices.DeleteFunc(slices.Collect(maps.Keys(g.watcher.folders)), func(watch int) bool {
		path := g.watcher.folders[watch].path
		return !wanted[path] && g.secrets[path] == nil || !g.view.canReplicate(path)
	})
	// The outer ones come first, and the inner ones go on top of them.
	slices.SortFunc(watches, func(a, b int) int {
		return cmp.Or(strings.Count(g.watcher.folders[a].path, "/")-strings.Count(g.watcher.folders[b].path, "/"), a-b)
	})
	room := mostReplicated
	for _, watch := range watches {
		dir := g.watcher.folders[watch]
		entries, unreadable := readFolder(unix.AT_FDCWD, dir.path)
		if unreadable != nil || len(entries)+folderCost > room {
			continue
		}
		room -= len(entries) + folderCost
		if g.store == nil {
			if g.store, err = g.view.newStore(); err != nil {
				return fmt.Errorf("cannot hide the secrets in %s: %w", dir.path, err)
			}
		}
		dir.screen = &screened{settled: map[string]bool{}, waiting: map[string]*time.Timer{}}
		if dir.screen.replica, err = g.store.newReplica(dir.path); err != nil {
			return fmt.Errorf("cannot hide the secrets in %s: %w", dir.path, err)
		}
		g.watcher.folders[watch] = dir
		for _, entry := range entries {
			err = errors.Join(err, g.show(dir, entry.Name(), entry.IsDir()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// canReplicate reports whether a folder is read-only, and on a file system
// that tells of every change. One that other machines write does not.
func (v *view) canReplicate(path string) bool {
	const zfs = 0x2fc12fc1
	local := []uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, zfs,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.ECRYPTFS_SUPER_MAGIC,
	}
	var mounted unix.Statfs_t
	var stat unix.Stat_t
	return path != "/" && unix.Statfs(path, &mounted) == nil && unix.Stat(path, &stat) == nil &&
		mounted.Flags&unix.ST_RDONLY != 0 && slices.Contains(local, uint32(mounted.Type)) && !v.isOwn(&stat)
}

// addWatch watches a folder. One with a replica, found again after a rename or
// after lost events, keeps the watch that feeds the replica.
func (g *guard) addWatch(dir folder) error {
	var stat unix.Stat_t
	if g.store != nil && unix.Lstat(dir.path, &stat) == nil && g.view.isOwn(&stat) {
		for watch, known := range g.watcher.folders {
			if known.screen != nil && known.screen.shownID == fileID(&stat) {
				dir.screen = known.screen
				g.watcher.folders[watch] = dir
				return nil
			}
		}
	}
	return g.watcher.add(dir)
}

// show brings one name of a replica up to date.
func (g *guard) show(dir folder, name string, isFolder bool) error {
	path := filepath.Join(dir.path, name)
	hidden := !dir.program && g.isHidden(path) || !isFolder && g.isCopy(dir.path, name)
	if m := g.enclosing(path); m.path == path {
		hidden = m.kind == mountNoFile || m.kind == mountEmpty
	}
	if err := dir.screen.update(name, hidden); err != nil {
		return fmt.Errorf("cannot show %s: %w", path, err)
	}
	if looksTemporary(name, isFolder) && dir.screen.stat(name, new(unix.Stat_t)) == nil {
		dir.screen.settled[name] = true
	}
	return nil
}

// follow passes a change of the host's on to a replica. It reports whether it
// has, or holds the name back for now.
func (g *guard) follow(watch int, name string, mask uint32) (bool, error) {
	dir, isFolder := g.watcher.folders[watch], mask&unix.IN_ISDIR != 0
	s := dir.screen
	if timer := s.waiting[name]; timer != nil {
		timer.Stop()
		delete(s.waiting, name)
	}
	switch {
	case s.settled[name] && len(s.settled) > mostReplicated && mask&removals != 0:
		defer delete(s.settled, name) // others are kept, since git saves a file by removing it first
		fallthrough
	case s.settled[name] || !looksTemporary(name, isFolder) || mask&unix.IN_MOVED_TO != 0:
		return true, g.show(dir, name, isFolder)
	case mask&removals != 0:
		return true, nil
	}
	var timer *time.Timer
	timer = time.AfterFunc(settling, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.complain(g.readEvents()); s.waiting[name] == timer {
			g.complain(g.handle(watch, name, mask|unix.IN_MOVED_TO))
		}
	})
	s.waiting[name] = timer
	return false, nil
}

// catchUp brings all replicas up to date after events were lost.
func (g *guard) catchUp() (err error) {
	for watch, dir := range g.watcher.folders {
		if dir.screen == nil {
			continue
		}
		shown, shownErr := readFolder(dir.screen.shown, ".")
		present, presentErr := readFolder(dir.screen.host, ".")
		err = errors.Join(err, shownErr, presentErr)
		for _, entry := range slices.Concat(shown, present) {
			mask := uint32(unix.IN_CREATE)
			if entry.IsDir() {
				mask |= unix.IN_ISDIR
			}
			_, failed := g.follow(watch, entry.Name(), mask)
			err = errors.Join(err, failed)
		}
	}
	return err
}
