// Bench times Postern beside the floors and beside other wrappers. The
// contenders take turns within one run, so that a busy moment hits them alike.
//
//	go run ./hack/bench [-only calls,launch] [-peer 'NAME=WRAPPER ARGS --']
//
// docs/speed.md has the method and the current figures.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// suite measures a few rows of the table.
type suite struct {
	name string
	run  func(*lab) error
}

// suites holds them all. Each file adds its own.
var suites []suite

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	l := &lab{}
	only := flag.String("only", "", "run only these suites, separated by commas")
	parent := flag.String("dir", "", "where to put logs; it must be on a real disk (default: the temporary folder)")
	flag.IntVar(&l.rounds, "rounds", 15, "turns that each contender takes")
	flag.Func("peer", "another wrapper, as `NAME=COMMAND`; the server's command is appended, and {dir} is a scratch folder", func(value string) error {
		name, command, ok := strings.Cut(value, "=")
		if !ok {
			return errors.New("want NAME=COMMAND")
		}
		l.peers = append(l.peers, wrapper{name, strings.Fields(command)})
		return nil
	})
	flag.StringVar(&l.peerVerify, "peer-verify", "", "the first peer's shell `COMMAND` that verifies the log in {dir}")
	flag.Parse()

	var err error
	if l.dir, err = os.MkdirTemp(*parent, "postern-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(l.dir)
	if err := l.setUp(); err != nil {
		return err
	}
	fmt.Println("| Figure | Floor | Postern | Ratio | Target | Others |\n|---|---|---|---|---|---|")
	ran := false
	for _, s := range suites {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), s.name) {
			continue
		}
		ran = true
		if failure := s.run(l); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
		}
	}
	if !ran {
		return fmt.Errorf("no suite is called %q", *only)
	}
	return err
}
