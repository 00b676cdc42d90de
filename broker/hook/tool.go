package hook

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
	"postern/policy"
	"postern/policy/shell"
)

// inspect holds a tool's input against the shell rules. An error means that
// the input lacks what the tool is known to need.
func inspect(server, tool string, input []byte, where shell.Context) ([]shell.Finding, error) {
	var args arguments
	if len(input) > 0 {
		if err := json.Unmarshal(input, &args, lenient()); err != nil {
			return nil, err
		}
	}
	if server != "" {
		return inspectOther(tool, args, input, where)
	}
	switch strings.ToLower(tool) {
	case "monitor":
		if args["command"] == nil {
			return inspectOther(tool, args, input, where)
		}
		fallthrough
	case "bash", "shell", "powershell", "run_shell_command", "exec_command", "shell_command", "run_in_terminal":
		return inspectCommand(tool, args, where)
	case "apply_patch":
		patch, ok := args.text("command", "patch", "input")
		return shell.CheckPatch(patch, where), needs(ok, tool, "patch")
	case "read", "read_file", "notebookread", "view":
		return inspectFile(shell.Read, tool, args, where)
	case "write", "write_file", "create", "create_file":
		return inspectFile(shell.Replace, tool, args, where)
	case "edit", "multiedit", "notebookedit", "replace", "strreplace":
		return inspectFile(shell.Edit, tool, args, where)
	case "delete":
		return inspectFile(shell.DeleteTree, tool, args, where)
	case "grep", "grep_search", "search_file_content":
		pattern, _ := args.text("pattern", "query")
		root, _ := args.text("path", "dir_path", "file_path")
		glob, _ := args.text("glob", "include", "include_pattern")
		return shell.CheckSearch(pattern, root, glob, where), nil
	case "read_many_files":
		return shell.CheckFiles(shell.ReadTree, slices.Concat(args.list("include"), args.list("paths")), where), nil
	case "webfetch", "web_fetch":
		return shell.CheckURLs(urlsIn(slices.Concat(args.list("url"), args.list("prompt"))), where), nil
	case "glob", "ls", "list_directory", "websearch", "google_web_search", "agent", "task",
		"todowrite", "write_todos", "taskcreate", "taskupdate", "update_plan", "exitplanmode", "askuserquestion", "ask_user", "request_user_input":
		return nil, nil
	}
	return inspectOther(tool, args, input, where)
}

func needs(present bool, tool, what string) error {
	if present {
		return nil
	}
	return fmt.Errorf("the input of %s holds no %s", tool, what)
}

func inspectCommand(tool string, args arguments, where shell.Context) ([]shell.Finding, error) {
	command, ok := args.command()
	if strings.EqualFold(tool, "powershell") {
		command = "pwsh -c " + policy.ShellWord(command)
	}
	if dir, _ := args.text("dir_path", "working_directory", "workdir", "directory", "cwd"); filepath.IsAbs(dir) || strings.HasPrefix(dir, "~") {
		where.Dir = strings.Replace(dir, "~", where.Home, strings.Count(dir[:1], "~"))
	} else if dir != "" {
		where.Dir += "/" + dir
	}
	return shell.Check(command, where), needs(ok, tool, "command")
}

func inspectFile(how shell.Access, tool string, args arguments, where shell.Context) ([]shell.Finding, error) {
	var paths []string
	for _, name := range []string{"file_path", "path", "notebook_path", "absolute_path", "filePath", "target_file"} {
		paths = append(paths, args.list(name)...)
	}
	return shell.CheckFiles(how, paths, where), needs(len(paths) > 0, tool, "path")
}

// stringsByKey yields each string value of a JSON text with the last key before it.
func stringsByKey(text []byte) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		key := ""
		for s := range jsonscan.Strings(text) {
			if said := string(jsonscan.Text(text[s.Start:s.End], nil)); s.Key {
				key = said
			} else if !yield(key, said) {
				return
			}
		}
	}
}

func urlsIn(texts []string) (urls []string) {
	for _, text := range texts {
		for word := range strings.FieldsSeq(text) {
			if strings.Contains(word, "://") {
				urls = append(urls, strings.Trim(word, `"'()<>,.`))
			}
		}
	}
	return urls
}

// arguments is a tool's input.
type arguments map[string]jsontext.Value

// text returns the first of the named arguments that is a string.
func (a arguments) text(names ...string) (string, bool) {
	for _, name := range names {
		if a[name].Kind() == '"' {
			return asText(a[name]), true
		}
	}
	return "", false
}

// command returns the shell source of a command that is given as source, as
// words, or as a program and its args.
func (a arguments) command() (string, bool) {
	source, isSource := a.text("command", "cmd")
	words := a.list("args")
	if !isSource {
		words = slices.Concat(a.list("command"), a.list("cmd"), a.list("argv"), words)
	}
	var line strings.Builder
	line.WriteString(source)
	for _, word := range words {
		line.WriteString(" " + policy.ShellWord(word))
	}
	return line.String(), isSource || len(words) > len(a.list("args"))
}

// list returns the strings in an argument that is a string or an array.
func (a arguments) list(name string) (texts []string) {
	if kind := a[name].Kind(); kind == '"' || kind == '[' {
		for _, text := range stringsByKey(a[name]) {
			texts = append(texts, text)
		}
	}
	return texts
}

// hostsIn names the hosts that a fetch tool is given inside its prompt.
func hostsIn(tool string, input []byte) (hosts []string) {
	if tool != "web_fetch" {
		return nil
	}
	for _, text := range stringsByKey(input) {
		for _, url := range urlsIn([]string{text}) {
			hosts = append(hosts, shell.Host(url))
		}
	}
	return hosts
}
