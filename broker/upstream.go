package broker

import "io"

// Upstream is a server, local or remote, as a stream of frames, one to a line.
// Each Write carries whole frames. Read gives io.EOF once the server is gone.
type Upstream interface {
	io.ReadWriter
	// CloseWrite tells the server that nothing more will come. It may be
	// called during a Write, which ends at the latest with Stop.
	CloseWrite() error
	// Stop ends the server, by force if it must, and reports whether it had
	// failed. What the server wrote before stays readable.
	Stop() error
}
