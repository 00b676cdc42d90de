package scan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/jsonedit"
)

// Catalog is what one server tells a model.
type Catalog struct {
	Server, File string
	Line         int
	Instructions string
	Tools        []Definition
}

// Definition is one tool's JSON, and its line if it came from a file.
type Definition struct {
	JSON []byte
	Line int
}

// ParseCatalog reads a tools/list result: alone, inside its JSON-RPC response,
// or as a bare list. Comments and trailing commas are fine.
func ParseCatalog(text []byte) (Catalog, error) {
	// Nothing below a tool's own members is needed yet.
	root, err := jsonedit.ParseSome(text, func(keys []string) bool { return len(keys) == 0 || !slices.Contains(keys[:len(keys)-1], "") })
	if err != nil {
		return Catalog{}, err
	}
	result := cmp.Or(root.Get("result"), root)
	list := cmp.Or(result.Get("tools"), result)
	if list == nil || list.Kind != jsonedit.Array {
		return Catalog{}, errors.New(`it has no "tools" list; make one with 'postern tools --json', or give a client's config as --config`)
	}
	if result.Get("tools") != nil && slices.ContainsFunc(result.Members(), func(m *jsonedit.Node) bool { return m.Key == "tools" && m != list }) {
		return Catalog{}, errors.New(`it has "tools" twice, and clients differ on which counts`)
	}
	catalog := Catalog{Server: result.Get("server").String(), Instructions: result.Get("instructions").String()}
	line, counted := 1, 0
	for _, tool := range list.Elements() {
		if tool.Kind != jsonedit.Object || cmp.Or(tool.Get("name"), tool.Get("description")) == nil {
			return Catalog{}, jsonedit.ErrorAt(text, tool.Start, `a tool must be an object with a "name"`)
		}
		line, counted = line+bytes.Count(text[counted:tool.Start], []byte("\n")), tool.Start
		definition, err := jsonedit.Standardize(text[tool.Start:tool.End])
		if err != nil {
			return Catalog{}, err
		}
		catalog.Tools = append(catalog.Tools, Definition{definition, line})
	}
	return catalog, nil
}

// Catalogs scans what servers say, and looks for names that clash among them.
func Catalogs(catalogs ...Catalog) []Finding {
	var findings []Finding
	type owner struct {
		catalog int
		name    string
	}
	owners := map[string]owner{}
	for index, c := range catalogs {
		add := func(line int, found ...Finding) {
			for _, f := range found {
				f.File, f.Line, f.Server = c.File, cmp.Or(line, c.Line), c.Server
				f.Fingerprint = fingerprint(c.Server, f.Tool, f.Rule, f.Fingerprint)
				findings = append(findings, f)
			}
		}
		var names []string
		for _, definition := range c.Tools {
			tool := readTool(definition.JSON)
			add(definition.Line, tool.scan(learned())...)
			names = append(names, tool.name)
			key := skeleton(tool.name)
			first, taken := owners[key]
			clash := Finding{Tool: tool.name, Rule: RuleNameClash, Severity: Medium, Evidence: excerpt(first.name), Fingerprint: first.name}
			switch {
			case !taken || key == "":
				owners[key] = owner{index, tool.name}
				continue
			case first.catalog == index:
				clash.Severity, clash.Message = Low, "has the name of an earlier tool in the same list, or nearly"
			default:
				other := catalogs[first.catalog]
				clash.Message = fmt.Sprintf("has the name of a tool of %s, or nearly, so it can take that one's calls", cmp.Or(other.Server, other.File))
			}
			add(definition.Line, clash)
		}
		add(0, instructions(c.Instructions, names).scan(learned())...)
	}
	return findings
}

// skeleton is the same for names that a model or a person could confuse.
func skeleton(name string) string {
	visible, _, _ := unmask(name)
	return strings.NewReplacer("_", "", "-", "", ".", "", " ", "").Replace(strings.ToLower(strings.Map(lookAlike, visible)))
}
