// Package register reads the MCP servers out of a client's config, puts
// `postern serve` in front of them, and takes it away again.
//
// An entry is rewritten in place and holds all that is needed to restore it, so
// the work can be undone on a machine that never saw the original.
package register

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/jsonedit"
	"postern/internal/userpath"
)

// Config is a client's config file.
type Config struct {
	File    *jsonedit.File
	Client  Client
	Project string // the folder of the project that shares the file; empty for a user's own
	Entries []Entry

	text   []byte
	root   *node
	syntax syntax
	focus  map[string]bool // if set, entries under other names are not looked into
}

// Load returns the servers that a config names, in order.
func Load(path string) ([]Entry, error) {
	config, err := Open(path)
	if err != nil {
		return nil, err
	}
	return config.Entries, nil
}

// Open reads a config. A name that ends in .toml is Codex's; all else is JSON.
func Open(path string) (*Config, error) {
	path, err := userpath.Expand(path, "")
	if err != nil {
		return nil, err
	}
	file, err := jsonedit.Open(path)
	if err != nil {
		return nil, err
	}
	client, project := identify(path)
	config, err := Config{File: file, Client: client, Project: project}.with(file.Text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	config.numberLines()
	return config, nil
}

func (c *Config) numberLines() {
	var inOrder []*Entry
	for i := range c.Entries {
		inOrder = append(inOrder, &c.Entries[i])
	}
	slices.SortFunc(inOrder, func(a, b *Entry) int { return a.shape.entry.KeyStart - b.shape.entry.KeyStart })
	line, counted := 1, 0
	for _, e := range inOrder {
		line += bytes.Count(c.text[counted:e.shape.entry.KeyStart], []byte("\n"))
		e.Line, counted = line, e.shape.entry.KeyStart
	}
}

// with returns the config as it would be with another text.
func (c Config) with(text []byte) (*Config, error) {
	root, syntax, err := c.parse(text)
	if err != nil {
		return nil, err
	}
	c.text, c.root, c.syntax, c.Entries = text, root, syntax, nil
	if root != nil && root.Kind != jsonedit.Object {
		return nil, jsonedit.ErrorAt(text, root.Start, "a config is an object, between braces")
	}
	for _, list := range c.serverLists(root) {
		if err := c.readList(list); err != nil {
			return nil, err
		}
	}
	return &c, nil
}

func (c *Config) isTOML() bool { return strings.EqualFold(filepath.Ext(c.File.Path), ".toml") }

func (c *Config) parse(text []byte) (*node, syntax, error) {
	if c.isTOML() {
		return parseTOML(text)
	}
	root, err := jsonedit.ParseSome(text, c.mayHoldServers)
	return root, jsonSyntax{text}, err
}

// mayHoldServers passes over the client's other settings, which in Claude Code's
// own file can be megabytes of history.
func (c *Config) mayHoldServers(keys []string) bool {
	if len(keys) > 0 && keys[0] == "projects" {
		return len(keys) < 3 || keys[2] == "mcpServers" && c.mayHoldServers(keys[2:])
	}
	if len(keys) == 0 || keys[0] == "mcp" { // whose it is shows only in its members
		return true
	}
	return slices.Contains([]string{"mcpServers", "mcp_servers", "servers", "context_servers"}, keys[0]) &&
		(len(keys) == 1 || c.focus == nil || c.focus[keys[1]])
}

// focusedOn returns a config whose rewrites cost little for the other entries.
func (c Config) focusedOn(indexes []int) *Config {
	c.focus = map[string]bool{}
	for _, i := range indexes {
		c.focus[c.Entries[i].Name] = true
	}
	return &c
}

// A serverList is an object whose members are entries.
type serverList struct {
	client Client
	parent *node
	key    string
	scope  string // the project that a local scope of Claude Code is for
}

func (c *Config) serverLists(root *node) []serverList {
	lists := []serverList{
		{client: c.Client, parent: root, key: "mcpServers"},
		{client: Codex, parent: root, key: "mcp_servers"},
		{client: VSCode, parent: root, key: "servers"},
		{client: Zed, parent: root, key: "context_servers"},
		{client: OpenCode, parent: root, key: "mcp"},
	}
	// VS Code's settings and Gemini CLI have an "mcp" of their own.
	if mcp := root.Get("mcp"); mcp.Get("servers") != nil && !isEntry(mcp.Get("servers")) {
		lists[len(lists)-1] = serverList{client: VSCode, parent: mcp, key: "servers"}
	} else if c.Client != OpenCode && !slices.ContainsFunc(mcp.Members(), isEntry) {
		lists = lists[:len(lists)-1]
	}
	for _, project := range root.Get("projects").Members() {
		lists = append(lists, serverList{client: ClaudeCode, parent: project, key: "mcpServers", scope: project.Key})
	}
	return lists
}

func isEntry(n *node) bool { return n.Get("command") != nil || n.Get("url") != nil }

const maxEntries = 250_000

func (c *Config) readList(list serverList) error {
	servers := list.parent.Get(list.key)
	if isNull(servers) {
		return nil
	}
	if servers.Kind != jsonedit.Object {
		return jsonedit.ErrorAt(c.text, servers.Start, fmt.Sprintf("%q must be an object with a member for each server", list.key))
	}
	if len(c.Entries)+len(servers.Children) > maxEntries {
		return jsonedit.ErrorAt(c.text, servers.Start, fmt.Sprintf("the file has more than %d servers", maxEntries))
	}
	twice := repeatedKey(servers)
	for _, sibling := range list.parent.Members() {
		if sibling.Key == list.key && sibling != servers {
			twice = servers
		}
	}
	if twice != nil {
		return jsonedit.ErrorAt(c.text, twice.KeyStart, fmt.Sprintf("%q appears twice, and clients differ on which counts; remove one", twice.Key))
	}
	c.Entries = slices.Grow(c.Entries, len(servers.Children))
	for _, server := range servers.Members() {
		if server.Kind == jsonedit.Object {
			c.Entries = append(c.Entries, c.readEntry(server, list))
		}
	}
	return nil
}

// repeatedKey returns a member at any depth whose key its object already has.
func repeatedKey(n *node) *node {
	seen := map[string]bool{}
	for _, child := range n.Children {
		if n.Kind == jsonedit.Object && seen[child.Key] {
			return child
		}
		seen[child.Key] = true
		if twice := repeatedKey(child); twice != nil {
			return twice
		}
	}
	return nil
}
