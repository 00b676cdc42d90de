package sandbox

import (
	"fmt"
	"os"
	"slices"

	"postern/internal/environ"
	"postern/internal/userpath"
	"postern/isolate"
)

// advise tells the user, at the start, what the command will lack and not name itself.
func (c *Command) advise(box *Box, note func(string)) {
	if box.Tier == isolate.None {
		return
	}
	passed := environ.Select(c.env, func(name string) bool { return slices.Contains(box.Grants.Env, name) })
	box.denials.CheckSettings(c.args, slices.Concat(passed, c.inline), c.dir, box.Sees)
	if box.Tier == isolate.Full {
		box.Grants.notePinnedFiles(note)
	}
}

// notePinnedFiles names each granted file inside a write grant. It is a mount
// of its own, so a rename onto it fails with an EBUSY that explains nothing.
func (g Grants) notePinnedFiles(note func(string)) {
	for i, file := range slices.Concat(g.Write, g.Read) {
		around := slices.IndexFunc(g.Write, func(folder string) bool { return file != folder && userpath.Within(file, folder) })
		if around < 0 {
			continue
		}
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		effect := "can be written but not replaced or removed"
		if i >= len(g.Write) {
			if slices.Contains(g.Write, file) {
				continue
			}
			effect = "cannot be changed, replaced or removed"
		}
		note(fmt.Sprintf("%s has a grant of its own inside the writable %s, so it %s (\"resource busy\").\n"+
			"If that is not meant, take the file's grant out of Postern's flags or your policy.", file, g.Write[around], effect))
	}
}
