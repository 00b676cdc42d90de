// Package egress lets a sandboxed process reach granted hosts and nothing else.
package egress
