package isolate

import (
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/wellknown"
)

// endsWithAny reports whether the last elements of path are one of names.
func endsWithAny(path string, lists ...[]string) bool {
	for _, names := range lists {
		for _, name := range names {
			if rest, ok := strings.CutSuffix(path, name); ok && strings.HasSuffix(rest, "/") {
				return true
			}
		}
	}
	return false
}

// isSecret reports whether path is hidden in whichever folder it lies.
func isSecret(path string) bool {
	ordinaryInProjects := []string{".npmrc", ".yarnrc.yml", ".wrangler"}
	return endsWithAny(path, wellknown.Credentials, wellknown.UserMCPConfigs, wellknown.ProjectMCPConfigs) &&
		!slices.Contains(ordinaryInProjects, filepath.Base(path))
}
