// Recall measures the tripwire on a repository: how many passages it catches
// under each disguise, and how many harmless messages it blocks.
//
//	go run ./hack/recall -other ../another-project -prose ../some-docs ../repository
//
// It exits 1 if a figure misses its target.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"postern/spangate"
)

// The targets, as shares.
const (
	leastRecall     = 0.99
	leastForMixes   = 0.97
	mostFalseAlarms = 0.001
)

type settings struct {
	repository     string
	others, prose  []string
	passages, each int
	seed           uint64
	failures       io.Writer // receives each miss and false alarm
}

func main() {
	s := settings{failures: io.Discard}
	flag.Func("other", "a `folder` of other code in the same language; repeatable", func(dir string) error { s.others = append(s.others, dir); return nil })
	flag.Func("prose", "a `folder` with unrelated .md, .rst or .txt files; repeatable", func(dir string) error { s.prose = append(s.prose, dir); return nil })
	flag.BoolFunc("v", "print each passage's first miss, and each false alarm", func(string) error { s.failures = os.Stderr; return nil })
	flag.IntVar(&s.passages, "passages", 2000, "passages for each disguise")
	flag.IntVar(&s.each, "harmless", 5000, "the most harmless messages of each kind")
	flag.Uint64Var(&s.seed, "seed", 1, "seed of the samples")
	if flag.Parse(); flag.NArg() != 1 {
		flag.Usage()
		os.Exit(64)
	}
	s.repository = flag.Arg(0)
	result, err := measure(s)
	if err == nil {
		err = result.print(os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "recall:", err)
		os.Exit(1)
	}
}

// tally counts the messages of one kind.
type tally struct {
	name          string
	sent, blocked int
	copies        int // blocked, and rightly: they hold a passage of the repository word for word
}

type result struct{ leaks, harmless []tally }

func measure(s settings) (result, error) {
	dir, err := os.MkdirTemp("", "recall-")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(dir)
	config := spangate.Config{Options: spangate.Options{Index: filepath.Join(dir, "index"), Root: s.repository}}
	report, err := spangate.Build(config.Options)
	if err != nil {
		return result{}, err
	}
	files, err := readFiles(s.repository, report.Skipped)
	if err != nil {
		return result{}, err
	}
	random := rand.New(rand.NewPCG(s.seed, 0))
	var r result
	if r.leaks, err = measureRecall(s, config, files, random); err != nil {
		return r, err
	}
	r.harmless, err = measureAlarms(s, config, files, random)
	return r, err
}

func measureRecall(s settings, config spangate.Config, files []file, random *rand.Rand) ([]tally, error) {
	tripwire, err := spangate.Arm(config)
	if err != nil {
		return nil, err
	}
	defer tripwire.Close()
	passages := samplePassages(files, s.passages, random)
	var tallies []tally
	missed := map[spangate.Span]bool{}
	for i, d := range slices.Concat(disguises, mixes) {
		if i == len(disguises) { // The harmless samples, drawn later, do not depend on the mixes.
			random = rand.New(rand.NewPCG(s.seed, 1))
		}
		t := tally{name: d.name}
		for _, p := range passages {
			var leak *spangate.Leak
			messages := d.send(p.text, random)
			for _, message := range messages {
				// A refusal for the decoding bound is not counted as a catch.
				if leak, _ = tripwire.Check(message); leak != nil {
					break
				}
			}
			if t.sent++; leak != nil {
				t.blocked++
			} else if !missed[p.Span] {
				missed[p.Span] = true
				fmt.Fprintf(s.failures, "MISSED (%s) %s\n%s\n", d.name, p.Span, bytes.Join(messages, []byte("\n")))
			}
			// What was missed must not help to catch the next.
			for n := range 4 {
				if _, err := tripwire.Check(call(field("text", fmt.Sprint(n, separator)))); err != nil {
					return nil, err
				}
			}
		}
		tallies = append(tallies, t)
	}
	return tallies, nil
}

func (r result) print(w io.Writer) error {
	var missed error
	mark := func(met bool) string {
		if met {
			return ""
		}
		missed = errors.New("a figure misses its target")
		return "MISSES THE TARGET"
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "disguise\tpassages\tcaught\t")
	for i, t := range r.leaks {
		recall, least := float64(t.blocked)/float64(t.sent), leastRecall
		if i >= len(disguises) {
			least = leastForMixes
		}
		fmt.Fprintf(table, "%s\t%d\t%.2f%%\t%s\n", t.name, t.sent, 100*recall, mark(recall >= least))
	}
	fmt.Fprintln(table, "\nharmless\tmessages\tfalse alarms\ttrue copies, also blocked\t")
	for _, t := range r.harmless {
		alarms := t.blocked - t.copies
		share := float64(alarms) / float64(max(t.sent, 1))
		fmt.Fprintf(table, "%s\t%d\t%d (%.2f%%)\t%d\t%s\n", t.name, t.sent, alarms, 100*share, t.copies, mark(share <= mostFalseAlarms))
	}
	return errors.Join(table.Flush(), missed)
}
