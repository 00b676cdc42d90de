package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// lab is the scratch folder and the programs of one run.
type lab struct {
	dir        string
	rounds     int
	postern    string
	peers      []wrapper
	peerVerify string
}

// setUp builds Postern, and gives it a state folder of the run's own.
func (l *lab) setUp() (err error) {
	if l.postern, err = l.build("cmd/postern"); err != nil {
		return err
	}
	return os.Setenv("POSTERN_HOME", filepath.Join(l.dir, "state"))
}

// build compiles a main package of this module and returns its path.
func (l *lab) build(pkg string) (string, error) {
	path := filepath.Join(l.dir, "bin", filepath.Base(pkg))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	cmd := exec.Command("go", "build", "-o", path, "postern/"+pkg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return path, cmd.Run()
}

// scratch returns a new empty folder.
func (l *lab) scratch() (string, error) { return os.MkdirTemp(l.dir, "scratch-") }

// contender is one column of a row. Each call of sample is one turn.
type contender struct {
	name   string
	sample func() (float64, error)
}

// row is one line of the table.
type row struct {
	figure string
	format func(float64) string
	// The ratio to the floor must be at most atMost, or at least atLeast.
	atMost, atLeast float64
}

// compare prints a row. The first contender is the floor and the second is
// Postern. A figure is the median of the turns, and a ratio the median of the
// turns' ratios.
func (l *lab) compare(r row, contenders ...contender) error {
	samples, ratios := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	for round := range l.rounds + 1 {
		values := make([]float64, len(contenders))
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			var err error
			if values[i], err = contenders[i].sample(); err != nil {
				return fmt.Errorf("%s, %s: %w", r.figure, contenders[i].name, err)
			}
		}
		for i := 0; i < len(values) && round > 0; i++ { // the first round warms up
			samples[i], ratios[i] = append(samples[i], values[i]), append(ratios[i], values[i]/values[0])
		}
	}
	ratio, target := median(ratios[1]), ""
	switch {
	case r.atMost > 0:
		target = fmt.Sprintf("≤ %g ×%s", r.atMost, missed(ratio > r.atMost))
	case r.atLeast > 0:
		target = fmt.Sprintf("≥ %g ×%s", r.atLeast, missed(ratio < r.atLeast))
	}
	var others []string
	for i := 2; i < len(contenders); i++ {
		others = append(others, fmt.Sprintf("%s %.3g ×", contenders[i].name, median(ratios[i])))
	}
	printRow(r.figure, r.format(median(samples[0]))+" "+contenders[0].name, r.format(median(samples[1])),
		fmt.Sprintf("%.3g ×", ratio), target, strings.Join(others, ", "))
	return nil
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func missed(is bool) string {
	if is {
		return " MISSED"
	}
	return ""
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// medianSeconds times work n times.
func medianSeconds(n int, work func() error) (float64, error) {
	times := make([]float64, n)
	for i := range times {
		start := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		times[i] = time.Since(start).Seconds()
	}
	return median(times), nil
}

func asDuration(seconds float64) string {
	if seconds < 1e-3 {
		return fmt.Sprintf("%.0f µs", seconds*1e6)
	}
	if seconds >= 1 {
		return fmt.Sprintf("%.3g s", seconds)
	}
	return fmt.Sprintf("%.3g ms", seconds*1e3)
}

func asRate(perSecond float64) string { return fmt.Sprintf("%.0f/s", perSecond) }
