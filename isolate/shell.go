package isolate

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shellCommands follows the calls in a "sh -c" line that start a server's
// code. Whatever it cannot read needs a grant.
func (r *resolver) shellCommands(line string) {
	r.showMentionedRuntimes(line)
	program, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return // the shell reports it
	}
	for node := range syntax.Preorder(program) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, literal(word.Parts))
		}
		if words[0] == "cd" && len(words) == 2 {
			r.from = absolute(words[1], r.from)
			continue
		}
		if words[0] == "exec" && len(words) > 1 {
			words = words[1:]
		}
		name := filepath.Base(words[0])
		path, err := r.lookPath(words[0], "")
		if err == nil && (!isSoftware(realPath(path)) || languageOf(name) != nil || name == "env" || slices.Contains(wrappers, name)) {
			_, _ = r.command(words) // the shell reports a command that cannot start
		}
	}
}

// literal returns a word without its quotes. What only the shell can work out
// becomes a character that no path holds.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\ `, " "))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteByte(0)
		}
	}
	return text.String()
}

// showMentionedRuntimes lets a shell wrapper find the Node or Python that it names.
func (r *resolver) showMentionedRuntimes(text string) (found []*language) {
	words := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\n;&|()\"'`", c) })
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if lang := languageOf(word); lang != nil && lang.name != "shell" {
			if path, err := r.executable(word); err == nil {
				r.showRuntime(path, lang)
				found = append(found, lang)
			}
		}
	}
	return found
}
