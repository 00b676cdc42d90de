// Package symbols finds what a source file declares and what each declaration
// refers to. Go is parsed in this process. Other languages go to a [Helper]: a
// separate program, because its parsers are written in C and read files that
// nobody has vouched for.
package symbols

import (
	"path"
	"strings"
)

// File is the outline of one source file.
type File struct {
	Package string   `json:"package,omitempty"` // Go only
	Symbols []Symbol `json:"symbols"`
}

// Symbol is one declaration.
type Symbol struct {
	Name  string `json:"name"`  // "Serve", or with its owners, "Server.Serve"
	Start int    `json:"start"` // its first line, with the comment above it
	End   int    `json:"end"`
	Refs  []Ref  `json:"refs"` // in order of first use, each once
}

// Ref is the hash of a name as it was used, so that an index need not hold the
// words of a function's body.
type Ref uint32

// Plain refers to a name that stands alone.
func Plain[T string | []byte](name T) Ref { return Ref(hash(2166136261, name)) }

// Member refers to a name after a dot, of an owner that is not known.
func Member[T string | []byte](name T) Ref { return Qualified("", name) }

// Qualified refers to a name in a known package or type.
func Qualified[T string | []byte](owner string, name T) Ref {
	return Ref(hash(hash(uint32(Plain(owner)), "."), name))
}

// hash continues an FNV-1a.
func hash[T string | []byte](sum uint32, text T) uint32 {
	for i := range len(text) {
		sum = (sum ^ uint32(text[i])) * 16777619
	}
	return sum
}

// Split returns the innermost owner of a symbol, if any, and its own name.
func (s Symbol) Split() (owner, name string) {
	dot := strings.LastIndexByte(s.Name, '.')
	owner = s.Name[:max(dot, 0)]
	return owner[strings.LastIndexByte(owner, '.')+1:], s.Name[dot+1:]
}

// Language names a grammar.
type Language string

const (
	Go         Language = "go"
	Python     Language = "python"
	TypeScript Language = "typescript"
	TSX        Language = "tsx" // JavaScript too
	Rust       Language = "rust"
	Java       Language = "java"
)

// LanguageOf returns the language of a file, or "" if it has no symbols.
func LanguageOf(name string) Language {
	switch path.Ext(name) {
	case ".go":
		return Go
	case ".py", ".pyi":
		return Python
	case ".ts", ".mts", ".cts":
		return TypeScript
	case ".tsx", ".js", ".jsx", ".mjs", ".cjs":
		return TSX
	case ".rs":
		return Rust
	case ".java":
		return Java
	}
	return ""
}

// Imports reports whether code in one language can refer to code in another.
func (l Language) Imports(other Language) bool {
	script := func(l Language) bool { return l == TypeScript || l == TSX }
	return l == other || script(l) && script(other)
}
