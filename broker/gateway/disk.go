package gateway

// disk is the one that the logs are on.
type disk struct {
	path  string
	floor int64
}

// full also holds when the free space cannot be read.
func (d disk) full() bool {
	free, err := freeSpace(d.path)
	return err != nil || free < uint64(d.floor)
}
