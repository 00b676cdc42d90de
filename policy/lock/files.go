package lock

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/jsonscan"
	"postern/internal/textfile"
	"postern/internal/userpath"
	"postern/internal/wellknown"
)

// What agents read as orders or run, wherever in a project it lies. Lower case,
// since macOS and Windows find the files in any.
var (
	orderFiles = []string{
		"claude.md", "claude.local.md", "agents.md", "agents.override.md", "agent.md", "gemini.md", "skill.md",
		".cursorrules", ".windsurfrules", ".clinerules", ".rules", "copilot-instructions.md",
	}
	// orderFolders count in full when they are in one of agentFolders.
	orderFolders = []string{"rules", "skills", "commands", "agents", "hooks", "prompts", "instructions", "output-styles"}
	agentFolders = []string{".github", ".windsurf", ".roo", ".continue"} // beside wellknown.AgentFolders
	skipped      = []string{".git", "node_modules", ".venv"}
)

// Limits of one project. A link among its skills may lead to the root folder.
const (
	maxAgentFiles = 20_000
	maxAgentBytes = 256 << 20
)

// CompareFiles reviews the files that steer an agent in a project, an absolute
// path. Only hashes are pinned: settings may hold secrets, and a lock gets committed.
func (s Store) CompareFiles(project string) (Review, error) {
	doc, err := s.read()
	if err != nil {
		return Review{}, err
	}
	if project, err = filepath.EvalSymlinks(project); err != nil {
		return Review{}, err
	}
	finder := fileFinder{project: project, sums: map[string]string{}}
	if err := finder.walk(project, false, nil); err != nil {
		return Review{}, err
	}
	// A lock above the files, or in their project, names them relatively, so that it fits every checkout.
	base := filepath.Dir(s.resolved())
	inProject := userpath.Within(base, project) && s.path != s.state.Lock()
	pinnedAs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(doc.Files)) {
		if file, _ := userpath.Expand(filepath.FromSlash(name), base); userpath.Within(file, project) {
			pinnedAs[file] = name
		}
	}
	r := Review{Pinned: len(pinnedAs), Changes: []Change{}}
	add := func(file string, c Change) {
		if inProject {
			c.inProject = relative(file, project)
		}
		r.Changes = append(r.Changes, c)
	}
	for _, file := range slices.Sorted(maps.Keys(finder.sums)) {
		name := filepath.ToSlash(file)
		if inProject || userpath.Within(file, base) {
			name = relative(file, base)
		}
		if doc.Files[name] == "" { // a pin under this name is the one that every checkout updates
			name = cmp.Or(pinnedAs[file], name)
		}
		if delete(pinnedAs, file); doc.Files[name] != finder.sums[file] {
			add(file, fileChange(file, name, doc.Files[name], finder.sums[file]))
		}
	}
	for _, file := range slices.Sorted(maps.Keys(pinnedAs)) {
		add(file, Change{Subject: File, Name: pinnedAs[file], Kind: Removed, Risk: Medium, Reason: "whatever it forbade no longer binds the agent"})
	}
	r.rank()
	return r, nil
}

// relative takes two absolute paths of one project.
func relative(file, folder string) string {
	name, _ := filepath.Rel(folder, file)
	return filepath.ToSlash(name)
}

func fileChange(file, name, old, sum string) Change {
	c := Change{Subject: File, Name: name, Kind: Added, New: jsonscan.AppendQuote(nil, sum), Risk: Medium, Reason: "the agent reads it as orders"}
	if old != "" {
		c.Kind, c.Old = Changed, jsonscan.AppendQuote(nil, old)
	}
	if runsCommands(strings.ToLower(filepath.ToSlash(file))) {
		c.Risk, c.Reason = High, "hooks run commands without asking"
		return c
	}
	text, _ := textfile.Read(file, maxDefinitionSize) // a larger one is not scanned; only the risk rests on this
	if finding := newFinding(nil, jsonscan.AppendQuote(nil, text)); finding != "" {
		c.Risk, c.Reason = High, finding
	}
	return c
}

// ApproveFiles pins what a review from [Store.CompareFiles] holds.
func (s Store) ApproveFiles(r Review) error {
	return s.update(func(doc *document) error {
		if doc.Files == nil {
			doc.Files = map[string]string{}
		}
		for _, c := range r.Changes {
			if delete(doc.Files, c.Name); c.New != nil {
				doc.Files[c.Name] = string(jsonscan.Text(c.New, nil))
			}
		}
		return nil
	})
}

func runsCommands(name string) bool {
	return path.Base(path.Dir(name)) == "hooks" && isAgentFolder(path.Base(path.Dir(path.Dir(name)))) ||
		slices.ContainsFunc(wellknown.HookSettings, func(file string) bool { return strings.HasSuffix(name, "/"+file) })
}

func isAgentFolder(name string) bool {
	return slices.Contains(wellknown.AgentFolders, name) || slices.Contains(agentFolders, name)
}

type fileFinder struct {
	project string
	sums    map[string]string // SHA-256, by path
	folders int               // of those that count in full
	size    int64
}

// walk collects the agent's files in a folder, or all if whole is set. It
// follows a link to a folder only where an agent would, and never in a circle.
func (f *fileFinder) walk(folder string, whole bool, above []fs.FileInfo) error {
	info, err := os.Stat(folder)
	if err != nil || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	// A skill is its whole folder: it brings scripts and further pages.
	isSkill := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "skill.md") }) && folder != f.project
	if whole = whole || isSkill; whole {
		if f.folders++; f.folders > maxAgentFiles { // links can lead to the same few in countless ways
			return fmt.Errorf("with %s, the agent's files pass the limit of %d folders", folder, maxAgentFiles)
		}
	}
	inAgentFolder := isAgentFolder(strings.ToLower(filepath.Base(folder)))
	for _, entry := range entries {
		file, name := filepath.Join(folder, entry.Name()), strings.ToLower(entry.Name())
		wanted := whole || slices.Contains(orderFiles, name) ||
			inAgentFolder && (slices.Contains(orderFolders, name) || runsCommands(strings.ToLower(filepath.ToSlash(file))))
		isDir := entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 && (wanted || isAgentFolder(name)) {
			target, err := os.Stat(file)
			isDir = err == nil && target.IsDir()
		}
		switch {
		case isDir && (!slices.Contains(skipped, name) || wanted && !isSkill): // a skill or a rule may have any name
			err = f.walk(file, wanted, append(above, info))
		case wanted:
			err = f.add(file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add takes a file, and the files of the project that it imports with @path. A
// byte order mark and the kind of line end make no difference.
func (f *fileFinder) add(file string) error {
	if _, known := f.sums[file]; known {
		return nil
	}
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !info.Mode().IsRegular():
		return nil
	case err != nil:
		return err
	}
	if f.size += info.Size(); f.size > maxAgentBytes || len(f.sums) == maxAgentFiles {
		return fmt.Errorf("with %s, the agent's files pass the limit of %d files or %d MiB", file, maxAgentFiles, maxAgentBytes>>20)
	}
	text, err := textfile.Read(file, maxAgentBytes)
	if err != nil {
		return err
	}
	sum := sha256.New()
	for line := range bytes.Lines(text) {
		if bare, found := bytes.CutSuffix(line, []byte("\r\n")); found {
			sum.Write(bare)
			line = line[len(line)-1:]
		}
		sum.Write(line)
	}
	f.sums[file] = hex.EncodeToString(sum.Sum(nil))
	if !strings.EqualFold(filepath.Ext(file), ".md") {
		return nil
	}
	for word := range bytes.FieldsSeq(text) {
		if name, imports := bytes.CutPrefix(word, []byte("@")); imports {
			imported := filepath.Join(filepath.Dir(file), strings.TrimRight(string(name), ".,;:)"))
			if _, err := os.Stat(imported); err == nil && userpath.Within(imported, f.project) {
				if err := f.add(imported); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
