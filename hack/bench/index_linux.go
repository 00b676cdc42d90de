package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"go/build"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/jsonscan"
	"postern/spangate"
)

func init() {
	suites = append(suites, suite{"index", benchIndex}, suite{"tripwire", benchTripwire}, suite{"index10", benchIndexGrowth})
}

func goSource() string { return filepath.Join(build.Default.GOROOT, "src") }

// index runs the whole process afresh, and returns its seconds and peak megabytes.
func (l *lab) index(root string) (seconds, megabytes float64, err error) {
	os.Remove(l.indexFile())
	cmd := exec.Command(l.postern, "index", "--out", l.indexFile(), root)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, 0, fmt.Errorf("%w: %s", err, out)
	}
	return time.Since(start).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6, nil
}

func (l *lab) indexFile() string { return filepath.Join(l.dir, "index") }

func benchIndex(l *lab) error {
	const mostMB = 250
	peak := 0.0
	hashing := func(cores int) func() (float64, error) {
		return func() (float64, error) { return medianSeconds(1, func() error { return hashTree(goSource(), cores) }) }
	}
	err := l.compare(row{figure: "`index` of Go's `src`", atMost: 15, format: asDuration},
		contender{"reading and hashing, all cores", hashing(runtime.GOMAXPROCS(0))},
		contender{"Postern", func() (float64, error) {
			seconds, megabytes, err := l.index(goSource())
			peak = max(peak, megabytes)
			return seconds, err
		}},
		contender{"the floor on one core", hashing(1)})
	if err == nil {
		printRow("`index`, peak memory", "", fmt.Sprintf("%.0f MB", peak), "", fmt.Sprintf("≤ %d MB%s", mostMB, missed(peak > mostMB)), "")
	}
	return err
}

// hashTree reads the files that an index of root reads.
func hashTree(root string, cores int) error {
	var group errgroup.Group
	group.SetLimit(cores)
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "vendor":
			return fs.SkipDir
		case entry.Type().IsRegular():
			group.Go(func() error {
				data, err := os.ReadFile(name)
				sha256.Sum256(data)
				return err
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return group.Wait()
}

// benchIndexGrowth indexes Go's src, and then ten copies of it, once each.
func benchIndexGrowth(l *lab) error {
	const copies = 10
	dir, err := l.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	first := filepath.Join(dir, "0")
	err = os.CopyFS(first, os.DirFS(goSource()))
	for i := 1; i < copies && err == nil; i++ {
		err = succeed("cp", "-al", first, filepath.Join(dir, strconv.Itoa(i)))
	}
	if err != nil {
		return err
	}
	syscall.Sync() // or the index's own sync would wait for the copy
	once, onceMB, err := l.index(first)
	if err != nil {
		return err
	}
	tenfold, tenfoldMB, err := l.index(dir)
	if err == nil {
		printRow("`index` at ten times the size", fmt.Sprintf("%.1f s, %.0f MB at one", once, onceMB),
			fmt.Sprintf("%.1f s, %.0f MB", tenfold, tenfoldMB), fmt.Sprintf("%.3g ×", tenfold/once), "about 10 ×", "")
	}
	return err
}

func benchTripwire(l *lab) error {
	const mostArming, leastRate = 0.1, 100
	if _, _, err := l.index(goSource()); err != nil {
		return err
	}
	config := spangate.Config{Options: spangate.Options{Index: l.indexFile()}}
	arming, err := medianSeconds(l.rounds, func() error {
		tripwire, err := spangate.Arm(config)
		if err != nil {
			return err
		}
		return tripwire.Close()
	})
	if err != nil {
		return err
	}
	printRow("Arming from that index", "", asDuration(arming), "", "< 100 ms"+missed(arming >= mostArming), "")

	tripwire, err := spangate.Arm(config)
	if err != nil {
		return err
	}
	defer tripwire.Close()
	loads, err := harmlessLoads(tripwire)
	for _, load := range loads {
		message := asCall(load.arguments)
		seconds, err := medianSeconds(l.rounds, func() error {
			if leak, err := tripwire.Check(message); leak != nil || err != nil {
				return fmt.Errorf("%s was blocked: %v %w", load.name, leak, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		rate := float64(len(message)) / seconds / 1e6
		printRow("Checking "+load.name, "", fmt.Sprintf("%.0f MB/s", rate), "", "≥ 100 MB/s"+missed(rate < leastRate), "")
	}
	return err
}

type load struct {
	name      string
	arguments []byte
}

func asCall(arguments []byte) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"send","arguments":{"text":%s}}}`, arguments)
}

// harmlessLoads makes arguments out of this module's own files. Its code is in
// the index's language, which is the costly case.
func harmlessLoads(tripwire *spangate.Tripwire) ([]load, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, err
	}
	texts := map[string][]byte{}
	err = filepath.WalkDir(string(root[:len(root)-1]), func(name string, _ fs.DirEntry, err error) error {
		if kind := filepath.Ext(name); err == nil && (kind == ".go" || kind == ".md") {
			text, err := os.ReadFile(name)
			if leak, _ := tripwire.CheckText(text); leak == nil {
				texts[kind] = append(texts[kind], text...)
			}
			return err
		}
		return err
	})
	media := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(media) // It cannot fail.
	records := []byte("[")
	for i := range 20_000 {
		records = fmt.Appendf(records, `{"id":%d,"name":"item %x","state":"open"},`, i, media[4*i:4*i+4])
	}
	encoded := func(data []byte) []byte { return jsonscan.AppendQuote(nil, base64.StdEncoding.EncodeToString(data)) }
	return []load{
		{"code", jsonscan.AppendQuote(nil, texts[".go"])},
		{"prose", jsonscan.AppendQuote(nil, texts[".md"])},
		{"a picture in base64", encoded(media)},
		{"code in base64", encoded(texts[".go"])},
		{"many small records", append(records, "{}]"...)},
	}, err
}
