// Package userpath reads paths as people type them. An MCP client starts a
// server without a shell, so nothing else has expanded them.
package userpath

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Expand makes path absolute. A leading ~, $HOME or ${HOME} is the user's home
// folder, and a relative path starts at dir, or at the working folder if dir
// is empty. Links are not followed.
func Expand(path, dir string) (string, error) {
	if path == "" {
		return "", errors.New("the path is empty")
	}
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	switch {
	case first == "~" || first == "$HOME" || first == "${HOME}":
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand %s: %w", path, err)
		}
		path = filepath.Join(home, rest)
	case !filepath.IsAbs(path):
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

// Within reports whether path is folder or lies below it. Both are clean and
// absolute; nothing lies in the empty folder.
func Within(path, folder string) bool {
	if runtime.GOOS == "windows" {
		path, folder = strings.ToLower(path), strings.ToLower(folder)
	}
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, string(filepath.Separator)))
	return ok && path != "" && folder != "" && (rest == "" || rest[0] == filepath.Separator)
}
