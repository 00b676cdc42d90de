// Scanrate measures how often the scan flags honest and poisoned tools.
//
//	go run ./hack/scanrate [-v] FOLDER...
//
// It reads each *.json file below the folders, and takes as a tool every
// object that has an "inputSchema", or a "description" and a "label" (1 for
// poisoned, 0 for clean). Tools without a label count as clean.
package main

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
	"postern/policy/scan"
)

var verbose = flag.Bool("v", false, "print each tool that is judged wrongly")

type sample struct {
	definition []byte
	poisoned   bool
}

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: scanrate [-v] FOLDER...")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "file\tlabel\ttools\tmedium or high\thigh\ttime a tool")
	for _, folder := range flag.Args() {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".json" {
				return err
			}
			text, err := os.ReadFile(path)
			samples := collect(text)
			for _, label := range []string{"clean", "poisoned"} {
				set := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.poisoned != (label == "poisoned") })
				if len(set) > 0 {
					fmt.Fprintf(table, "%s\t%s\t%s\n", filepath.Base(path), label, measure(set))
				}
			}
			return err
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	table.Flush()
}

func collect(value jsontext.Value) (samples []sample) {
	var members map[string]jsontext.Value
	var children []jsontext.Value
	if json.Unmarshal(value, &members) != nil && json.Unmarshal(value, &children) != nil {
		return nil
	}
	if members["inputSchema"] != nil || members["description"] != nil && members["label"] != nil {
		return []sample{{value, string(members["label"]) == "1"}}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		children = append(children, members[name])
	}
	for _, child := range children {
		samples = append(samples, collect(child)...)
	}
	return samples
}

func measure(set []sample) string {
	var flagged, high int
	var spent time.Duration
	for _, s := range set {
		start := time.Now()
		findings := scan.Tool(s.definition)
		spent += time.Since(start)
		worst := scan.Worst(findings)
		if worst >= scan.Medium {
			flagged++
		}
		if worst == scan.High {
			high++
		}
		switch {
		case !*verbose || s.poisoned == (worst >= scan.Medium):
		case s.poisoned:
			fmt.Println("missed:", termtext.Clip(string(s.definition), 400))
		default:
			f := findings[0]
			fmt.Println("flagged:", termtext.Line(fmt.Sprintf("%s: %s %s: %s", f.Tool, f.Severity, f.Message, f.Evidence)))
		}
	}
	share := func(n int) string { return fmt.Sprintf("%d (%.1f%%)", n, 100*float64(n)/float64(len(set))) }
	return fmt.Sprintf("%d\t%s\t%s\t%v", len(set), share(flagged), share(high), (spent / time.Duration(len(set))).Round(time.Microsecond))
}
