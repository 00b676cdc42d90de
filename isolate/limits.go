package isolate

// Limits keep a runaway command from taking the machine down. A zero field
// means its default. None applies without a sandbox.
type Limits struct {
	Processes int64 // processes and threads
	Memory    int64 // bytes; by default half of the machine's
	OpenFiles int64 // for each process
	Tmp       int64 // bytes in /tmp, and again in /dev/shm
}

// The default limits.
const (
	DefaultProcesses = 4096
	DefaultOpenFiles = 16384
	DefaultTmp       = 2 << 30
)
