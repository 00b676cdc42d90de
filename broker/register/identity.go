package register

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/broker/remote/endpoint"
)

var launchers = []string{"npx", "uvx", "bunx", "pnpx"}

// identity is what an entry starts or calls, less the differences of spelling:
// the launcher's path, a package's version, a script's relative path.
func (e Entry) identity() []string {
	e, _ = e.Expand(func(string) (string, bool) { return "", false }) // a variable stands for itself
	if e.URL != "" {
		return []string{strings.TrimSuffix(e.URL, "/")}
	}
	words := slices.DeleteFunc(e.Argv, func(word string) bool { return word == "-y" || word == "--yes" })
	if len(words) > 2 && programName(words[0]) == "cmd" && strings.EqualFold(words[1], "/c") {
		words = words[2:]
	}
	if len(words) > 1 && slices.Contains(launchers, programName(words[0])) {
		words[0] = programName(words[0])
		if version := strings.LastIndex(words[1], "@"); version > 0 && !strings.Contains(words[1], ":") {
			words[1] = words[1][:version]
		}
	}
	for i, word := range words {
		if path := filepath.Join(e.Dir, word); e.Dir != "" && word != "" && filepath.IsLocal(word) && exists(path) {
			words[i] = path
		}
	}
	return words
}

func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func keyOf(identity []string) string { return strings.Join(identity, "\x00") }

// kin is the same for entries that offer the same tools: one package is one
// server, whatever its arguments.
func (e Entry) kin() string {
	words := e.identity()
	if len(words) > 2 && slices.Contains(launchers, words[0]) && !strings.HasPrefix(words[1], "-") {
		words = words[:2]
	}
	return keyOf(words)
}

// Bypasses returns the entries among all through which a client still reaches
// one of the brokered servers without Postern.
func Bypasses(brokered, all []Entry) []Entry {
	guarded := map[string]bool{}
	for _, e := range brokered {
		guarded[e.kin()] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(e Entry) bool {
		return e.Brokered || e.Disabled || e.Argv == nil && e.URL == "" || !guarded[e.kin()]
	})
}

// Names hands out the names of servers. A name stands for a private home, pinned
// tools and saved grants, so two different servers must not get the same one.
type Names map[string]string // name → the key of its server's identity

// NamesOf returns the names that entries already use.
func NamesOf(entries []Entry) Names {
	names := Names{}
	for _, e := range entries {
		if name := e.ServerName(); name != "" {
			names[name] = keyOf(e.identity())
		}
	}
	return names
}

// Claim returns the entry's own name, with a suffix if another server has that.
func (n Names) Claim(e Entry) string {
	// A client would expand a placeholder in the name.
	name := strings.NewReplacer("$", "_", "{", "_", "}", "_").Replace(e.Name)
	key := keyOf(e.identity())
	if holder, taken := n[name]; name == "" || taken && holder != key {
		sum := sha256.Sum256([]byte(key))
		name = fmt.Sprintf("%s-%x", name, sum[:3])
	}
	n[name] = key
	return name
}

// Target shows what the entry starts or calls. It shows no argument but the
// package or script, since the others may be secrets.
func (e Entry) Target() string {
	if e.URL != "" {
		return endpoint.Show(e.URL)
	}
	words := slices.DeleteFunc(slices.Clone(e.Argv), func(word string) bool { return word == "-y" || word == "--yes" })
	shown := min(len(words), 1)
	if len(words) > 1 && !strings.HasPrefix(words[1], "-") && !strings.ContainsAny(words[1], ":=") &&
		(slices.Contains(launchers, programName(words[0])) || filepath.Ext(words[1]) != "") {
		shown++
	}
	if shown < len(words) {
		words = append(words[:shown], "…")
	}
	return strings.Join(words, " ")
}
