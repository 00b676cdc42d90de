package isolate

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// gitConfigs are the names under which git looks for one.
var gitConfigs = []string{"config", "config.worktree", ".gitconfig"}

// namedByGitConfig returns the folders of hooks and the included files that a
// config names, itself or through those files.
func namedByGitConfig(config, home string) (paths []string) {
	const mostFiles = 100 // they may include each other
	top := filepath.Dir(config)
	if filepath.Base(top) == ".git" {
		top = filepath.Dir(top) // hooks run at the top of the work tree
	}
	for files, i := []string{config}, 0; i < min(len(files), mostFiles); i++ {
		for key, value := range gitSettings(readText(files[i])) {
			if rest, tilde := strings.CutPrefix(value, "~/"); tilde {
				value = filepath.Join(home, rest)
			}
			switch {
			case value == "":
			case key == "core.hookspath":
				paths = append(paths, absolute(value, top))
			case key == "include.path" || key == "includeif.path":
				file := absolute(value, filepath.Dir(files[i]))
				if len(files) < mostFiles && !slices.Contains(files, file) {
					paths, files = append(paths, file), append(files, file)
				}
			}
		}
	}
	return paths
}

// gitSettings yields SECTION.NAME in lower case, without any subsection, and the value.
func gitSettings(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		var section string
		for rest := strings.ReplaceAll(text, "\r\n", "\n"); ; {
			rest = strings.TrimLeft(rest, " \t\n")
			end := strings.IndexAny(rest, "=\n#;")
			switch {
			case strings.HasPrefix(rest, "["):
				section, rest = gitText(rest[1:], ']')
				section, _, _ = strings.Cut(section, " ")
			case end < 0:
				return
			case rest[end] != '=':
				_, rest, _ = strings.Cut(rest, "\n")
			default:
				key, value := strings.ToLower(section+"."+strings.TrimSpace(rest[:end])), ""
				if value, rest = gitText(rest[end+1:], '\n'); !yield(key, value) {
					return
				}
			}
		}
	}
}

// gitText reads up to last or a comment, outside quotes. Blanks count only within the text.
func gitText(text string, last byte) (value, rest string) {
	var out []byte
	quoted, kept := false, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', c == last && !quoted:
			return string(out[:kept]), text[i+1:]
		case !quoted && (c == '#' || c == ';'):
			return string(out[:kept]), text[i:]
		case !quoted && (c == ' ' || c == '\t'):
			if len(out) > 0 {
				out = append(out, ' ')
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			if i++; i < len(text) && text[i] != '\n' {
				out = append(out, ("\n\t\b" + text[i:i+1])[strings.IndexByte("ntb"+text[i:i+1], text[i])])
			}
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
	return string(out[:kept]), ""
}
