//go:build !unix

package main

// pollStdin does nothing where stdin cannot be polled.
func pollStdin() {}
