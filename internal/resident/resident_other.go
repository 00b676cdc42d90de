//go:build !linux

package resident

func trim() {}

func meter() func() int { return func() int { return 0 } }
