package fingerprint

import "bytes"

// markImports marks the lines that only name packages, in any of the common
// languages. It goes by shape, so prose that starts with "import" or "use", and
// comments of more than a few words, stay protected.
func (c *Cutter) markImports(text []byte) {
	open := 0 // brackets of an import that runs over several lines
	for i := range len(c.lines) - 1 {
		row := bytes.TrimSpace(text[c.lines[i].offset:c.lines[i+1].offset])
		if open == 0 && !startsImport(row) {
			c.lines[i].public = c.lines[i].public || !c.secrets && listsPackages(row)
			continue
		}
		row, comment := cutComment(row)
		if !isNameList(row) {
			open = 0
			continue
		}
		c.lines[i].public = c.lines[i].public || len(comment) < 2*minWindow && (len(row) > 0 || len(comment) == 0)
		for _, char := range row {
			switch char {
			case '(', '{':
				open++
			case ')', '}':
				open = max(0, open-1)
			}
		}
	}
}

func cutComment(row []byte) (code, comment []byte) {
	for _, marker := range []string{"//", "# "} {
		if at := bytes.Index(row, []byte(marker)); at == 0 || at > 0 && row[at-1] == ' ' {
			return bytes.TrimRight(row[:at], " "), row[at:]
		}
	}
	return row, nil
}

func startsImport(row []byte) bool {
	word, rest, _ := bytes.Cut(row[:min(len(row), 200)], []byte(" "))
	switch string(word) {
	case "import", "use", "package", "#include", "#import", "require", "require_relative":
		return true
	case "using", "mod":
		return bytes.HasSuffix(rest, []byte(";")) && !bytes.Contains(rest, []byte("("))
	case "from":
		return bytes.Contains(rest, []byte(" import "))
	case "pub", "pub(crate)", "extern":
		return bytes.HasPrefix(rest, []byte("use ")) || bytes.HasPrefix(rest, []byte("crate "))
	case "export":
		return bytes.Contains(rest, []byte("} from ")) || bytes.HasPrefix(rest, []byte("* "))
	case "const", "var", "let":
		return bytes.Contains(rest, []byte("= require("))
	}
	return false
}

// listsPackages recognizes a line of nothing but paths such as "net/http", as
// in a table of dependencies. Its windows would block the imports of those packages.
func listsPackages(row []byte) bool {
	const longestPath = 50
	if row = bytes.Trim(row, "<>*- "); len(row) == 0 || bytes.IndexByte(row, '/') < 1 {
		return false
	}
	for field := range bytes.FieldsSeq(row) {
		field = bytes.Trim(field, `"',;`)
		slash := bytes.LastIndexByte(field, '/')
		if slash < 1 || field[0] == '/' || len(field) > longestPath || bytes.IndexByte(field[slash:], '.') >= 0 ||
			len(bytes.TrimLeft(field, "abcdefghijklmnopqrstuvwxyz0123456789_./")) > 0 {
			return false
		}
	}
	return true
}

// isNameList reports whether no two names stand side by side as words do in a
// sentence or a statement, and none is too long to be a name.
func isNameList(row []byte) bool {
	const longestName = 120
	afterName := false
	for field := range bytes.FieldsSeq(row) {
		switch string(field) {
		case "import", "from", "as", "use", "using", "static", "type", "package", "pub", "pub(crate)", "extern", "crate", "mod",
			"export", "const", "var", "let", "require", "require_relative", "#include", "#import", "*", "=", "{", "}", "(", ")", "};", ");", "},":
			afterName = false
			continue
		}
		alias := field[0] == '"' && bytes.HasSuffix(row, field)
		if afterName && !alias || len(field) > longestName || bytes.ContainsAny(field, "#=") {
			return false
		}
		last := field[len(field)-1]
		afterName = last != ',' && last != ':'
	}
	return true
}
