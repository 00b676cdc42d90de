package register

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"postern/internal/textfile"
)

const (
	nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
	maxValueFile   = 1 << 20
)

// placeholder matches what any client expands: ${…}, {env:…}, {file:…} and $NAME.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[^{}]+\}|\{(env|file):[^{}]+\}|\$[A-Za-z_]\w*`)
})

// Expand returns the entry as its client would start it. Placeholders are
// filled in, Env also holds what EnvFile and Forward bring, Headers also holds
// HeaderEnv, and Dir is set if the entry has a project. lookup is usually
// [os.LookupEnv].
//
// The error names each placeholder that has no value here. The entry is
// returned all the same, with those left as they are.
func (e Entry) Expand(lookup func(string) (string, bool)) (Entry, error) {
	x := expander{entry: e, lookup: lookup}
	e.Argv, e.ServeArgs, e.Headers = x.all(e.Argv), x.all(e.ServeArgs), x.all(e.Headers)
	e.URL, e.Dir = x.one(e.URL), cmp.Or(x.one(e.Dir), e.Project)
	if e.Dir != "" && !filepath.IsAbs(e.Dir) {
		e.Dir = filepath.Join(e.Project, e.Dir)
	}
	fromFile, err := x.envFile()
	var forwarded []string
	for _, name := range e.Forward {
		if value, set := lookup(name); set {
			forwarded = append(forwarded, name+"="+value)
		}
	}
	for _, source := range e.HeaderEnv {
		header, variable, _ := strings.Cut(source, "=")
		scheme := variable[:strings.LastIndexByte(variable, ' ')+1]
		if value, _ := lookup(variable[len(scheme):]); value != "" {
			e.Headers = append(e.Headers, header+": "+scheme+value)
		}
	}
	e.Env, e.EnvFile, e.Forward, e.HeaderEnv = slices.Concat(forwarded, fromFile, x.all(e.Env)), "", nil, nil
	if x.missing != nil {
		slices.Sort(x.missing)
		err = errors.Join(err, fmt.Errorf("%s has no value here", strings.Join(slices.Compact(x.missing), ", ")))
	}
	return e, err
}

// EnvNames returns the variables that the entry sets for its server. If envFile
// cannot be read, the other names come with the error.
func (e Entry) EnvNames() ([]string, error) {
	x := expander{entry: e, lookup: os.LookupEnv}
	fromFile, err := x.envFile()
	var names []string
	for _, variable := range slices.Concat(e.Env, fromFile, e.Forward) {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	return names, err
}

type expander struct {
	entry   Entry
	lookup  func(string) (string, bool)
	missing []string
}

func (x *expander) all(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = x.one(text)
	}
	return texts
}

func (x *expander) one(text string) string {
	return placeholder().ReplaceAllStringFunc(text, func(spelled string) string {
		if !x.entry.Client.expands(spelled) {
			return spelled
		}
		value, known := x.value(strings.TrimSuffix(strings.TrimLeft(spelled, "${"), "}"))
		if !known {
			x.missing = append(x.missing, spelled)
			return spelled
		}
		return value
	})
}

// expands says whether the client takes spelled for a placeholder.
func (c Client) expands(spelled string) bool {
	switch {
	case c == ClaudeDesktop, c == Codex, c == Zed:
		return false
	case spelled[0] == '{':
		return c == OpenCode
	case spelled[1] != '{':
		return c == Gemini
	}
	return c != OpenCode
}

func (x *expander) value(inner string) (string, bool) {
	home, _ := os.UserHomeDir()
	if path, isFile := strings.CutPrefix(inner, "file:"); isFile {
		text, err := textfile.Read(resolve(path, filepath.Dir(x.entry.Path)), maxValueFile)
		return strings.TrimSpace(string(text)), err == nil
	}
	switch inner {
	case "userHome":
		return home, home != ""
	case "workspaceFolder":
		return x.entry.Project, x.entry.Project != ""
	case "workspaceFolderBasename":
		return filepath.Base(x.entry.Project), x.entry.Project != ""
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(inner, "env:"), ":-")
	value, set := x.lookup(name)
	return cmp.Or(value, fallback), set || hasFallback
}

// resolve makes a path absolute, taking ~ for the home folder.
func resolve(path, dir string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	path, _ = filepath.Abs(filepath.Join(dir, path))
	return path
}

// assignment matches one variable of a dotenv file. A quoted value may span lines.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^#\r\n]*))`)
})

func (x *expander) envFile() ([]string, error) {
	if x.entry.EnvFile == "" {
		return nil, nil
	}
	text, err := textfile.Read(resolve(x.one(x.entry.EnvFile), cmp.Or(x.entry.Project, filepath.Dir(x.entry.Path))), maxValueFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read its envFile: %w", err)
	}
	var variables []string
	for _, match := range assignment().FindAllStringSubmatch(string(text), -1) {
		variables = append(variables, match[1]+"="+strings.ReplaceAll(match[2], `\n`, "\n")+match[3]+strings.TrimSpace(match[4]))
	}
	return variables, nil
}
