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
// that one. It returns the data files whose place the new version takes.
//
// A server may have left links anywhere in its home, or be running still, so
// nothing there is reached except through an [os.Root].
func adopt(home, fetchHome string, shipped inventory) (displaced []string, err error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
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
		if displaced, err = carryOver(root, shipped); err != nil {
			return nil, fmt.Errorf("cannot carry over the data in %s: %w", filepath.Join(home, previous), err)
		}
	}
	return displaced, root.Rename(incoming, current)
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

// carryOver links the data files of previous into incoming, so that a server
// that is running keeps writing to the same file.
func carryOver(home *os.Root, shipped inventory) (displaced []string, err error) {
	err = fs.WalkDir(home.FS(), previous, func(old string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(old, previous+"/")
		if err != nil || !entry.Type().IsRegular() || shipped[name] || isCode(name) {
			return err
		}
		target := path.Join(incoming, name)
		if home.MkdirAll(path.Dir(target), 0o700) != nil {
			displaced = append(displaced, name)
		} else if err = home.Link(old, target); errors.Is(err, fs.ErrExist) {
			displaced, err = append(displaced, name), nil
		}
		return err
	})
	return displaced, err
}

// isCode reports whether a runtime could load the file unasked. Such a file is
// not carried over, so that a refresh also replaces code that was planted.
func isCode(name string) bool {
	return isScript(name) || path.Base(name) == "package.json" || slices.Contains([]string{"bin", npmBin}, path.Dir(name)) ||
		slices.Contains([]string{".node", ".pyc", ".pth", ".so"}, path.Ext(name))
}
