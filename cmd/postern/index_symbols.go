package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"postern/internal/cli"
	"postern/isolate"
)

// runSymbols starts postern-symbols in a sandbox with no grants, no network and
// no environment. It gets each file's text on its standard input.
func runSymbols() (io.ReadWriteCloser, error) {
	path, err := cli.FindHelper("symbols")
	if err != nil {
		return nil, err
	}
	program, err := isolate.Resolve([]string{path}, filepath.Dir(path), nil)
	if err != nil {
		return nil, err
	}
	p := new(symbolsProcess)
	if err := p.start(program); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

type symbolsProcess struct {
	requests, replies *os.File
	home              string
	process           *isolate.Process
}

func (p *symbolsProcess) start(program isolate.Program) (err error) {
	spec := isolate.Spec{Program: program, Limits: isolate.Limits{Memory: 2 << 30}}
	if p.home, err = os.MkdirTemp("", "postern-symbols-"); err != nil {
		return err
	}
	spec.Home, spec.Dir = p.home, p.home
	if spec.Stdin, p.requests, err = os.Pipe(); err != nil {
		return err
	}
	defer spec.Stdin.Close()
	if p.replies, spec.Stdout, err = os.Pipe(); err != nil {
		return err
	}
	defer spec.Stdout.Close()
	p.process, err = isolate.Start(spec)
	return err
}

func (p *symbolsProcess) Read(data []byte) (int, error)  { return p.replies.Read(data) }
func (p *symbolsProcess) Write(data []byte) (int, error) { return p.requests.Write(data) }

func (p *symbolsProcess) Close() error {
	if p.process != nil {
		_, _ = p.process.Kill(), p.process.Wait() // It holds nothing that a kill could lose.
	}
	return errors.Join(p.requests.Close(), p.replies.Close(), os.RemoveAll(p.home))
}
