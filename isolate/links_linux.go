package isolate

import (
	"errors"
	"path/filepath"
	"strings"
)

// guardLink gives what a link leads to the care that the link's name calls for.
func (g *guard) guardLink(link string, secret bool) (err error) {
	if !codeParents().match(link) || codeEndings().match(link) {
		return g.guardTarget(link, secret)
	}
	for _, name := range codeFileNames() {
		if strings.HasSuffix(link, "/"+filepath.Dir(name)) {
			path := link + "/" + filepath.Base(name)
			err = errors.Join(err, g.guardTarget(path, isSecret(path)))
		}
	}
	return err
}

// guardTarget hides or protects the file that path leads to, now or when it appears.
func (g *guard) guardTarget(path string, secret bool) error {
	target, _, missing := walker{}.follow(path)
	g.notable[strings.ToLower(filepath.Base(target))] = true
	switch grant := g.enclosing(target); {
	case grant.path == target:
	case secret && g.view != nil && g.guards(grant.kind):
		g.guard.hidden = append(g.guard.hidden, target)
		if missing == nil {
			g.known[target] = true
			return g.hide(target)
		}
	case grant.kind == mountWrite && !g.known[target]:
		g.guard.readOnly = append(g.guard.readOnly, target)
		if missing == nil {
			return g.guardCode(target, false, false)
		}
	}
	return nil
}
