//go:build !unix

package main

// keepToOneThread does nothing where stdin cannot be polled.
func keepToOneThread() {}
