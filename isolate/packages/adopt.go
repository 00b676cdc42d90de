package packages

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Folders in the server's home.
const (
	current  = "package"
	incoming = "package.new"
	previous = "package.previous" // the copy before the last fetch, as the server left it
)

// inventory lists the files of an installation. Its stored form is the header,
// then each path with a zero byte after it.
type inventory map[string]bool

const inventoryHeader = "postern inventory 1\n"

func takeInventory(installed fs.FS) ([]byte, error) {
	list := []byte(inventoryHeader)
	err := fs.WalkDir(installed, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			list = append(append(list, name...), 0)
		}
		return err
	})
	return list, err
}

func readInventory(path string) (inventory, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	list, known := strings.CutPrefix(string(text), inventoryHeader)
	if !known {
		return nil, fmt.Errorf("%s has a format version that this Postern does not know; upgrade Postern", path)
	}
	files := inventory{}
	for name := range strings.SplitSeq(list, "\x00") {
		files[name] = true
	}
	return files, nil
}

// adopt makes the installation in the fetch's home the server's copy, with the
// data that the server created in the copy before; shipped lists what came with
// that one. It returns the files of the server that were not carried over.
//
// A server may have left links anywhere in its home, or be running still, so
// nothing there is reached except through an [os.Root].
func adopt(home, fetchHome string, shipped inventory) (left []string, err error) {
	if err := errors.Join(os.MkdirAll(home, 0o700), unlock(home)); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := adoptDownloads(root, filepath.Join(fetchHome, ".cache")); err != nil {
		return nil, err
	}
	if err := moveIn(root, filepath.Join(fetchHome, current)); err != nil {
		return nil, err
	}
	// From here on, previous is the old copy, also after a fetch that was cut short.
	if _, err := root.Lstat(current); err == nil {
		if err := root.RemoveAll(previous); err != nil {
			return nil, err
		}
		if err := root.Rename(current, previous); err != nil {
			return nil, err
		}
	}
	if info, err := root.Lstat(previous); err == nil && info.IsDir() {
		left = carryOver(root, shipped)
	}
	return left, root.Rename(incoming, current)
}

// moveIn renames a folder to incoming. That is a name directly in the home,
// and rename follows no link in its last element.
func moveIn(home *os.Root, folder string) error {
	if err := home.RemoveAll(incoming); err != nil {
		return err
	}
	return os.Rename(folder, filepath.Join(home.Name(), incoming))
}

// adoptDownloads keeps what install scripts have put in ~/.cache, such as a browser.
func adoptDownloads(home *os.Root, cache string) error {
	if !isFolder(cache) {
		return nil
	}
	entries, err := os.ReadDir(cache)
	if err != nil {
		return err
	}
	if !isFolder(filepath.Join(home.Name(), ".cache")) {
		_ = home.Remove(".cache") // A file or a link of that name, if any.
	}
	if err := errors.Join(moveIn(home, cache), home.MkdirAll(".cache", 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		target := path.Join(".cache", entry.Name())
		if err := errors.Join(home.RemoveAll(target), home.Rename(path.Join(incoming, entry.Name()), target)); err != nil {
			return err
		}
	}
	return nil
}

// isFolder does not follow a link.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// unlock gives the owner access to every folder in dir, if that exists. By a
// folder's mode a package could otherwise keep itself from being replaced.
func unlock(dir string) error {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlockIn(parent, filepath.Base(dir))
	return nil
}

// unlockIn leaves errors to whatever needs the folder next.
func unlockIn(parent *os.Root, name string) {
	info, err := parent.Lstat(name)
	if err != nil || !info.IsDir() {
		return
	}
	if info.Mode()&0o700 != 0o700 {
		_ = parent.Chmod(name, info.Mode()|0o700)
	}
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlockIn(folder, entry.Name())
		}
	}
}

// carryOver links the data files of previous into incoming, so that a server
// that is running keeps writing to the same file. It returns those that it
// left, and cannot fail: the server would choose when.
func carryOver(home *os.Root, shipped inventory) (left []string) {
	_ = fs.WalkDir(home.FS(), previous, func(old string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(old, previous+"/")
		if err == nil && (!entry.Type().IsRegular() || shipped[name] || path.Ext(name) == ".pyc") {
			return nil
		}
		target := path.Join(incoming, name)
		if err != nil || isCode(home, name) || home.MkdirAll(path.Dir(target), 0o700) != nil || home.Link(old, target) != nil {
			left = append(left, name)
		}
		return nil
	})
	return left
}

// isCode reports whether a runtime could load the file unasked. Such a file is
// not carried over, so that a refresh also replaces code that was planted.
func isCode(home *os.Root, name string) bool {
	folder := path.Dir(name)
	if strings.HasPrefix(path.Base(folder), "@") {
		folder = path.Dir(folder)
	}
	// Node's require tries a name as it is, and only then with an ending or as a folder.
	shadows := func(ending string) bool {
		_, err := home.Lstat(path.Join(incoming, name) + ending)
		return err == nil
	}
	return isScript(name) || path.Base(name) == "package.json" || slices.Contains([]string{".node", ".pth", ".so"}, path.Ext(name)) ||
		folder == "bin" || folder == npmBin || path.Base(folder) == "node_modules" || slices.ContainsFunc([]string{".js", ".json", ".node"}, shadows)
}
