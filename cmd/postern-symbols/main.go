// Postern-symbols outlines Python, TypeScript, JavaScript, Rust and Java files
// with tree-sitter. 'postern index' starts it in a sandbox with no grants and
// sends it the text of each file; see [postern/spangate/symbols].
package main

import (
	"fmt"
	"os"
)

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "postern-symbols takes no arguments: 'postern index' starts it.")
		os.Exit(64)
	}
	if err := serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "postern-symbols:", err)
		os.Exit(1)
	}
}
