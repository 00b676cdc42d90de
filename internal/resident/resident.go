// Package resident keeps a long-running process small. Starting up touches
// most of the program file, and the kernel maps far more around each touch.
package resident

import "time"

// TrimSoon lets go of the program's pages once start-up is over. They stay in
// the page cache, and those still in use come back on demand.
func TrimSoon() { time.AfterFunc(100*time.Millisecond, trim) }
