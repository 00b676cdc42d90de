package launch

import (
	"context"
	"os"

	"postern/broker/sandbox"
)

// Run runs any command in a server's sandbox, with a log of its connections,
// and passes signals on to it. If the command fails, the error is an
// [isolate.ExitError].
func Run(ctx context.Context, config Config, stdio sandbox.Stdio, signals <-chan os.Signal) error {
	config.Kind, config.Quiet = kindRun, true
	s := &Server{config: config}
	err := s.open(ctx, func(ctx context.Context) error {
		command, box, err := s.describe()
		if err == nil {
			box.Stdio, box.Adhoc = stdio, config.Name == ""
			_, err = s.confine(ctx, command, box)
		}
		return err
	})
	if err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- s.box.Wait() }()
	for {
		select {
		case signal := <-signals:
			_ = s.box.Signal(signal) // It fails only if the command has just exited.
		case err := <-exited:
			if unsealed := s.Close("ended"); unsealed != nil {
				return unsealed
			}
			return err
		}
	}
}
