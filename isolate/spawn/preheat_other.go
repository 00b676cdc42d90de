//go:build !linux

package spawn

// Preheat does nothing where there are no namespaces.
func Preheat() {}
