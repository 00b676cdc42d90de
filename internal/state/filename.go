package state

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// FileName turns any name into one path element that is valid on every
// system. Different names give different elements, also where the file system
// ignores letter case.
func FileName(name string) string {
	const longestStem = 48
	stem := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	stem = strings.Trim(stem, "-")
	stem = stem[:min(len(stem), longestStem)]
	sum := sha256.Sum256([]byte(name))
	return strings.TrimPrefix(fmt.Sprintf("%s-%x", stem, sum[:10]), "-")
}
