//go:build !cgo

package main

import (
	"errors"
	"io"

	"postern/spangate/symbols"
)

func serve(_ io.Reader, out io.Writer) error {
	const why = "it was built without a C compiler; install one and run 'CGO_ENABLED=1 go install ./cmd/postern-symbols'"
	return errors.Join(symbols.Decline(out, why), errors.New(why))
}
