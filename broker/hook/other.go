package hook

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"postern/policy"
	"postern/policy/shell"
)

// inspectOther judges an MCP tool, or a built-in one of a later version, by
// what the names of the tool and of its arguments suggest.
func inspectOther(name string, args arguments, input []byte, where shell.Context) ([]shell.Finding, error) {
	const mostCommands = 100
	tool := strings.ToLower(name)
	var findings []shell.Finding
	var paths, urls, commands []string
	runs := holds(tool, "exec", "run", "shell", "bash", "command", "terminal", "process")
	language, _ := args.text("language", "lang", "interpreter", "shell")
	inShell := slices.Contains([]string{"sh", "bash", "zsh", "shell"}, strings.ToLower(language))
	judged := map[string]bool{}
	if _, ok := args.command(); ok && (runs || args["cmd"] != nil) {
		findings, _ = inspectCommand(tool, args, where)
		for _, key := range []string{"command", "cmd"} {
			for _, text := range args.list(key) {
				judged[key+" "+text] = true
			}
		}
	}
	for spelt, text := range stringsByKey(input) {
		switch key := strings.ToLower(spelt); {
		case judged[key+" "+text]:
		case key == "cmd" || runs && (key == "command" || key == "commands"), inShell && runs && key == "code",
			key == "script" && runs && (inShell || holds(tool, "shell", "bash", "terminal") || !strings.Contains(text, "(")):
			commands = append(commands, text)
		case runs && (key == "code" || key == "script") && strings.Contains(text, "("): // one reader serves all languages
			commands = append(commands, "python -c "+policy.ShellWord(text))
		case strings.HasSuffix(key, "path") && !strings.Contains(text, "://"):
			paths = append(paths, text)
		case key == "sql" || holds(key, "query", "statement") && holds(tool, "sql", "query", "execute"):
			commands = append(commands, "psql <<< "+policy.ShellWord(text))
		case strings.ContainsRune(text, '\n') || text == "" || namesProse(spelt):
		case strings.Contains(text, "://") && !strings.HasPrefix(strings.ToLower(text), "file:"):
			urls = append(urls, text)
		case mayBePath(key, text):
			paths = append(paths, text)
		}
	}
	if len(commands) > mostCommands {
		return nil, fmt.Errorf("the input holds more than %d commands", mostCommands)
	}
	for _, command := range commands {
		findings = append(findings, shell.Check(command, where)...)
	}
	for _, how := range usesOf(name) {
		findings = append(findings, shell.CheckFiles(how, paths, where)...)
	}
	return append(findings, shell.CheckURLs(urls, where)...), nil
}

// namesProse reports whether an argument is text to pass over. That takes a whole
// word, since "context" is no text, and "body_file" is a file.
func namesProse(key string) bool {
	words := wordsIn(key)
	return hasWord(words, "content", "text", "string", "message", "body", "title", "description", "query", "queries", "prompt", "pattern") &&
		!hasWord(words[len(words)-1:], "file", "filename", "path", "dir")
}

func mayBePath(key, text string) bool {
	if holds(key, "path", "file", "dir", "folder", "source", "dest", "target", "uri", "url") || strings.IndexByte("/~", text[0]) >= 0 {
		return true
	}
	return !strings.Contains(text, " ") &&
		(slices.Contains([]string{"src", "dst", "from", "to", "input", "output", "out"}, key) || text[0] == '.' && strings.Contains(text, "/"))
}

// usesOf returns what a tool of this name may do to the files that it is given.
func usesOf(name string) []shell.Access {
	switch tool := strings.ToLower(name); {
	case holds(tool, "delete", "remove", "move", "rename"):
		return []shell.Access{shell.Read, shell.Delete}
	case holds(tool, "write", "edit", "create", "save", "append", "patch", "replace", "insert", "update"):
		return []shell.Access{shell.Edit}
	// Whole words, since "set_state" does more than look.
	case hasWord(wordsIn(name), "list", "listdir", "listfile", "tree", "info", "fileinfo", "stat", "lstat", "status"):
		return nil
	case holds(tool, "grep", "search", "zip", "archive"):
		return []shell.Access{shell.ReadTree}
	case holds(tool, "read", "get", "view", "open", "fetch"):
		return []shell.Access{shell.Read}
	}
	return []shell.Access{shell.Mention}
}

func holds(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// hasWord reports whether one of wanted, or its plural, is among words.
func hasWord(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(wanted, word) || slices.Contains(wanted, strings.TrimSuffix(word, "s"))
	})
}

// wordsIn splits old_text, oldText and old2text alike, in lower case.
func wordsIn(name string) (words []string) {
	for _, part := range shell.NameParts(name) {
		words = append(words, strings.FieldsFunc(part, unicode.IsDigit)...)
	}
	return words
}
