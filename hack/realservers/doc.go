// Package realservers tests that published MCP servers work in the sandbox
// with the grants that docs/servers.md gives them. It needs the npm registry.
package realservers
