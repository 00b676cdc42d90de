package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"postern/broker/launch"
	"postern/broker/register"
	"postern/internal/environ"
)

// entryConfig describes the server of an expanded entry as `postern serve` would
// start it with the entry's flags.
func entryConfig(e register.Entry) (launch.Config, error) {
	serve := new(cobra.Command)
	flags := addServeFlags(serve)
	// The entry has its URL and headers ready, which those flags would look for in this process's environment.
	args := e.ServeArgs.Without("url", "url-env", "header", "header-env")
	if e.URL != "" {
		args = args.With("url", e.URL)
	}
	if err := serve.Flags().Parse(args); err != nil {
		return launch.Config{}, fmt.Errorf("its flags: %w", err)
	}
	config, err := flags.config(e.Argv)
	if err != nil {
		return config, fmt.Errorf("its flags: %v", err) //nolint:errorlint // not a fault of this command line
	}
	config.Dir, config.Env, config.Headers = e.Dir, environ.Set(os.Environ(), e.Env...), e.Headers
	return config, nil
}

// defaultName is [launch.DefaultName] for an expanded entry.
func defaultName(e register.Entry) (string, error) {
	config, err := entryConfig(e)
	if err != nil {
		return "", err
	}
	return launch.DefaultName(config)
}
