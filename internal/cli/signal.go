package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// UntilSignal ends a context on each signal that would otherwise end the
// program before it seals its log. A closed stdout becomes a plain write error.
func UntilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
}
