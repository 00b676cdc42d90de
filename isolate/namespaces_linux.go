package isolate

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"postern/isolate/spawn"
)

// bootInNamespaces returns a function that waits for the init of a full sandbox.
func bootInNamespaces() func() (*Process, error) {
	if spare := spawn.TakeSpare(); spare != nil {
		return func() (*Process, error) { return adopt(*spare, nil) }
	}
	boot := sync.OnceValues(func() (*Process, error) {
		p, err := adopt(spawn.InNamespaces())
		switch errno, _ := errors.AsType[unix.Errno](err); errno {
		case 0, unix.EAGAIN, unix.ENOMEM, unix.EMFILE, unix.ENFILE:
			return p, err // a passing shortage is no reason to settle for less
		case unix.ENOSPC:
			return nil, unsupportedError{errors.New("their limit is reached")}
		default:
			return nil, unsupportedError{errno}
		}
	})
	go boot() //nolint:errcheck // whoever waits for it gets the error
	return boot
}

func dropSpare() {
	if spare := spawn.TakeSpare(); spare != nil {
		p, _ := adopt(*spare, nil)
		go p.dismiss()
	}
}
