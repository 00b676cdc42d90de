//go:build cgo

package main

import (
	"unsafe"

	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"postern/spangate/symbols"
)

// role is what a kind of syntax node means to an outline.
type role uint8

const (
	other       role = iota
	declaration      // a symbol; what it declares inside is local
	container        // a symbol that owns the declarations inside
	extension        // owns the declarations inside, and is no symbol: Rust's impl
	wrapper          // belongs to the declaration inside: export, decorators
	preamble         // belongs to the declaration below: comments, attributes
	closure          // has no name; what it declares inside is local
	binding          // introduces a local name
	access           // OBJECT.MEMBER
	identifier       // a name that stands alone
	property         // a name that never does
	imports          // names that are not used yet
)

// rule gives a role, and the fields that hold the node's name and its object.
// An empty name is the node's first child.
type rule struct {
	role         role
	name, object string
}

type grammar struct {
	language unsafe.Pointer
	rules    map[string]rule
}

func grammarOf(language symbols.Language) (grammar, bool) {
	switch language {
	case symbols.Python:
		return grammar{python.Language(), pythonRules}, true
	case symbols.TypeScript:
		return grammar{typescript.LanguageTypescript(), scriptRules}, true
	case symbols.TSX:
		return grammar{typescript.LanguageTSX(), scriptRules}, true
	case symbols.Rust:
		return grammar{rust.Language(), rustRules}, true
	case symbols.Java:
		return grammar{java.Language(), javaRules}, true
	}
	return grammar{}, false
}

var pythonRules = map[string]rule{
	"function_definition":     {role: declaration, name: "name"},
	"assignment":              {role: declaration, name: "left"},
	"class_definition":        {role: container, name: "name"},
	"decorated_definition":    {role: wrapper},
	"expression_statement":    {role: wrapper},
	"comment":                 {role: preamble},
	"lambda":                  {role: closure},
	"parameters":              {role: binding, name: everyChild},
	"typed_parameter":         {role: binding},
	"default_parameter":       {role: binding, name: "name"},
	"typed_default_parameter": {role: binding, name: "name"},
	"for_statement":           {role: binding, name: "left"},
	"attribute":               {role: access, name: "attribute", object: "object"},
	"keyword_argument":        {role: property, name: "name"},
	"identifier":              {role: identifier},
	"import_statement":        {role: imports},
	"import_from_statement":   {role: imports},
}

var scriptRules = map[string]rule{
	"function_declaration":           {role: declaration, name: "name"},
	"generator_function_declaration": {role: declaration, name: "name"},
	"function_signature":             {role: declaration, name: "name"},
	"method_definition":              {role: declaration, name: "name"},
	"public_field_definition":        {role: declaration, name: "name"},
	"variable_declarator":            {role: declaration, name: "name"},
	"assignment_expression":          {role: declaration, name: "left"},
	"interface_declaration":          {role: declaration, name: "name"},
	"type_alias_declaration":         {role: declaration, name: "name"},
	"enum_declaration":               {role: declaration, name: "name"},
	"class_declaration":              {role: container, name: "name"},
	"abstract_class_declaration":     {role: container, name: "name"},
	"export_statement":               {role: wrapper},
	"lexical_declaration":            {role: wrapper},
	"variable_declaration":           {role: wrapper},
	"expression_statement":           {role: wrapper},
	"ambient_declaration":            {role: wrapper},
	"comment":                        {role: preamble},
	"decorator":                      {role: preamble},
	"arrow_function":                 {role: closure},
	"function_expression":            {role: closure},
	"required_parameter":             {role: binding, name: "pattern"},
	"optional_parameter":             {role: binding, name: "pattern"},
	"for_in_statement":               {role: binding, name: "left"},
	"member_expression":              {role: access, name: "property", object: "object"},
	"identifier":                     {role: identifier},
	"type_identifier":                {role: identifier},
	"shorthand_property_identifier":  {role: identifier},
	"import_statement":               {role: imports},
}

var rustRules = map[string]rule{
	"function_item":           {role: declaration, name: "name"},
	"function_signature_item": {role: declaration, name: "name"},
	"struct_item":             {role: declaration, name: "name"},
	"enum_item":               {role: declaration, name: "name"},
	"union_item":              {role: declaration, name: "name"},
	"type_item":               {role: declaration, name: "name"},
	"const_item":              {role: declaration, name: "name"},
	"static_item":             {role: declaration, name: "name"},
	"macro_definition":        {role: declaration, name: "name"},
	"trait_item":              {role: container, name: "name"},
	"impl_item":               {role: extension, name: "type"},
	"line_comment":            {role: preamble},
	"block_comment":           {role: preamble},
	"attribute_item":          {role: preamble},
	"parameter":               {role: binding, name: "pattern"},
	"closure_parameters":      {role: binding, name: everyChild},
	"let_declaration":         {role: binding, name: "pattern"},
	"for_expression":          {role: binding, name: "pattern"},
	"field_expression":        {role: access, name: "field", object: "value"},
	"scoped_identifier":       {role: access, name: "name", object: "path"},
	"identifier":              {role: identifier},
	"type_identifier":         {role: identifier},
	"use_declaration":         {role: imports},
}

var javaRules = map[string]rule{
	"method_declaration":          {role: declaration, name: "name"},
	"constructor_declaration":     {role: declaration, name: "name"},
	"variable_declarator":         {role: declaration, name: "name"},
	"class_declaration":           {role: container, name: "name"},
	"interface_declaration":       {role: container, name: "name"},
	"enum_declaration":            {role: container, name: "name"},
	"record_declaration":          {role: container, name: "name"},
	"annotation_type_declaration": {role: container, name: "name"},
	"field_declaration":           {role: wrapper},
	"constant_declaration":        {role: wrapper},
	"line_comment":                {role: preamble},
	"block_comment":               {role: preamble},
	"static_initializer":          {role: closure},
	"formal_parameter":            {role: binding, name: "name"},
	"enhanced_for_statement":      {role: binding, name: "name"},
	"method_invocation":           {role: access, name: "name", object: "object"},
	"field_access":                {role: access, name: "field", object: "object"},
	"identifier":                  {role: identifier},
	"type_identifier":             {role: identifier},
	"import_declaration":          {role: imports},
	"package_declaration":         {role: imports},
}

// everyChild, as the name of a binding, stands for each child that is a name.
const everyChild = "*"
