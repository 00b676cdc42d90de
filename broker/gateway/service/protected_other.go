//go:build !unix

package service

import "errors"

// Protected cannot read this system's access lists.
func Protected(string) (string, error) {
	return "", errors.New("gateway install is for systemd; docs/gateway.md covers other systems")
}
