package mirror

import (
	"bytes"
	"slices"
	"strings"

	"postern/broker/wire"
	"postern/internal/jsonscan"
)

const (
	paramKeyword  = "x-mcp-header" // marks an argument that must also travel as a header
	maxParamDepth = 16
)

// Param is an argument that is mirrored in the header Mcp-Param-Name.
type Param struct {
	Name string
	Path []string
}

func (p Param) Equal(other Param) bool {
	return p.Name == other.Name && slices.Equal(p.Path, other.Path)
}

// Params returns the marked arguments of a tool's input schema. A tool whose
// marks are not all valid must not be listed.
func Params(schema []byte) (params []Param, valid bool) {
	marks := 0
	for literal := range jsonscan.Strings(schema) {
		if literal.Key && bytes.Equal(jsonscan.Text(schema[literal.Start:literal.End], nil), []byte(paramKeyword)) {
			marks++
		}
	}
	if marks == 0 {
		return nil, true
	}
	seen := map[string]bool{}
	var walk func(schema []byte, path []string)
	walk = func(schema []byte, path []string) {
		for name, property := range wire.Members(wire.Get(schema, "properties")) {
			path := append(slices.Clip(path), name)
			header := wire.String(wire.Get(property, paramKeyword))
			if IsToken(header) && isMirrorable(wire.Get(property, "type")) && !seen[strings.ToLower(header)] {
				seen[strings.ToLower(header)] = true
				params = append(params, Param{header, path})
			}
			if len(path) < maxParamDepth {
				walk(property, path)
			}
		}
	}
	walk(schema, nil)
	return params, len(params) == marks
}

// isMirrorable accepts a schema's type, or list of types, that a header can carry.
func isMirrorable(types []byte) bool {
	if !wire.IsArray(types) {
		types = wire.Array(types)
	}
	count := 0
	for name := range wire.Elements(types) {
		if count++; !slices.Contains([]string{"string", "integer", "boolean", "null"}, wire.String(name)) {
			return false
		}
	}
	return count > 0
}
