package isolate

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// walker resolves links, and looks at each real path once.
type walker map[string]node

type node struct {
	mode   fs.FileMode
	target string
	err    error
}

func (w walker) lstat(path string) node {
	n, ok := w[path]
	if ok {
		return n
	}
	info, err := os.Lstat(path)
	if err == nil {
		if n.mode = info.Mode(); n.mode&fs.ModeSymlink != 0 {
			n.target, err = os.Readlink(path)
		}
	}
	n.err = errors.Unwrap(err)
	w[path] = n
	return n
}

// follow returns the real path of an absolute one, and the links on the way.
// With an error, the path is where the file would be if it existed.
func (w walker) follow(path string) (target string, links []mount, err error) {
	const mostLinks = 40
	target = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(target, name)
		switch n := w.lstat(next); {
		case n.err != nil:
			return filepath.Join(next, rest), links, n.err
		case n.target == "":
			target = next
		case len(links) == mostLinks:
			return next, links, syscall.ELOOP
		default:
			links = append(links, mount{mountLink, next, n.target})
			if rest = n.target + "/" + rest; filepath.IsAbs(n.target) {
				target = "/"
			}
		}
	}
	return target, links, nil
}
