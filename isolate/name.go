package isolate

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// launchers run whatever their arguments say, so their own path names no server.
var launchers = []string{
	"npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "uv", "uvx", "pipx", "poetry", "pdm", "hatch", "pipenv", "conda",
	"go", "cargo", "bundle", "make", "docker", "podman", "mcp", "fastmcp", "mcp-remote", "mcp-proxy", "uvicorn",
}

func isLauncher(command string) bool { return slices.Contains(launchers, command) }

// identify adds facts to the server's identity. The first label stands.
func (r *resolver) identify(label string, facts ...string) {
	if r.label == "" {
		r.label = label
	}
	r.identity = append(r.identity, facts...)
}

// launched handles the arguments of a program that may run others.
func (r *resolver) launched(command string, args []string) {
	r.label = command
	if lang := languageOf(command); lang != nil {
		r.interpret(command, lang, args)
		return
	}
	if isLauncher(command) {
		r.identify(command, r.dir)
	}
	for _, arg := range args {
		if path := absolute(arg, r.from); isFile(path) {
			arg = realPath(path)
		}
		r.identify(command, arg)
	}
}

// name is a readable label and a hash of the identity. The label alone would
// not do: any package can claim any name, and with it another server's home.
func (r *resolver) name() string {
	const longestLabel = 40
	label := strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' {
			return c
		}
		return '-'
	}, strings.ToLower(r.label))
	label = strings.Trim(label[:min(len(label), longestLabel)], "-")
	sum := sha256.Sum256([]byte(strings.Join(r.identity, "\x00")))
	return strings.TrimPrefix(fmt.Sprintf("%s-%x", label, sum[:6]), "-")
}

// scriptLabel names a script after its package, if it has one.
func scriptLabel(script, root string) string {
	if root == "" {
		return strings.TrimSuffix(filepath.Base(script), filepath.Ext(script))
	}
	if name := readManifest(root).Name; name != "" {
		return filepath.Base(name)
	}
	return filepath.Base(root)
}

type manifest struct {
	Name string `json:"name"`
	Main string `json:"main"`
}

// readManifest returns what it can of a folder's package.json. Node reports a broken one.
func readManifest(dir string) (m manifest) {
	if text := readText(filepath.Join(dir, "package.json")); text != "" {
		_ = json.Unmarshal([]byte(text), &m)
	}
	return m
}
