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

	"postern/broker/remote"
	"postern/internal/environ"
	"postern/internal/jsonedit"
	"postern/internal/userpath"
)

const nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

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
		header, scheme, variable := remote.SplitSource(source)
		if value, _ := lookup(variable); value != "" {
			e.Headers = append(e.Headers, header+": "+scheme+value)
		}
	}
	e.Env, e.EnvFile, e.Forward, e.HeaderEnv = slices.Concat(forwarded, fromFile, x.all(e.Env)), "", nil, nil
	for i, header := range e.Headers[:e.serveHeaders] {
		if expanded, unset := remote.ExpandHeader(header, e.lookupIn(lookup)); unset == nil {
			e.Headers[i] = expanded
		}
	}
	if x.missing != nil {
		slices.Sort(x.missing)
		err = errors.Join(err, fmt.Errorf("%s has no value here", strings.Join(slices.Compact(x.missing), ", ")))
	}
	return e, err
}

// lookupIn finds a variable as an expanded entry's command would.
func (e Entry) lookupIn(inherited func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if value := environ.Get(e.Env, name); value != "" {
			return value, true
		}
		return inherited(name)
	}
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

// reference spells the placeholder for a variable.
func (c Client) reference(variable string) string {
	switch c {
	case OpenCode:
		return "{env:" + variable + "}"
	case Cursor, VSCode, Windsurf, Cline:
		return "${env:" + variable + "}"
	}
	return "${" + variable + "}"
}

func (x *expander) value(inner string) (string, bool) {
	home, _ := os.UserHomeDir()
	if path, isFile := strings.CutPrefix(inner, "file:"); isFile {
		text, err := readValues(path, filepath.Dir(x.entry.Path))
		return strings.TrimSpace(text), err == nil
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

// readValues reads a file that an entry names.
func readValues(path, dir string) (string, error) {
	path, err := userpath.Expand(path, dir)
	if err != nil {
		return "", err
	}
	file, err := jsonedit.Open(path)
	if err != nil {
		return "", err
	}
	return string(file.Text), nil
}

// assignment matches one variable of a dotenv file. A quoted value may span lines.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|([^#\r\n]*))`)
})

func (x *expander) envFile() ([]string, error) {
	if x.entry.EnvFile == "" {
		return nil, nil
	}
	text, err := readValues(x.one(x.entry.EnvFile), cmp.Or(x.entry.Project, filepath.Dir(x.entry.Path)))
	if err != nil {
		return nil, fmt.Errorf("cannot read its envFile: %w", err)
	}
	var variables []string
	for _, match := range assignment().FindAllStringSubmatch(text, -1) {
		variables = append(variables, match[1]+"="+strings.ReplaceAll(match[2], `\n`, "\n")+match[3]+strings.TrimSpace(match[4]))
	}
	return variables, nil
}
