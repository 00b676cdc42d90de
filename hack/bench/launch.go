package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func init() { suites = append(suites, suite{"launch", benchLaunch}, suite{"memory", benchMemory}) }

func benchLaunch(l *lab) error {
	bubblewrap := wrapper{"bubblewrap", strings.Fields(`bwrap --unshare-user --unshare-net --unshare-pid --unshare-ipc --unshare-uts
		--new-session --die-with-parent --ro-bind /usr /usr --ro-bind /etc /etc --proc /proc --dev /dev --tmpfs /tmp --ro-bind`)}
	bin := filepath.Dir(l.postern)
	bubblewrap.argv = append(bubblewrap.argv, bin, bin, "--")
	var contenders []contender
	buffer := replyBuffer()
	for _, w := range append([]wrapper{bubblewrap, l.serve("launch")}, l.peers...) {
		dir, err := l.scratch()
		if err != nil {
			return err
		}
		argv, err := l.command(w, dir)
		if err != nil {
			return err
		}
		contenders = append(contenders, contender{w.name, func() (float64, error) {
			times := make([]float64, 5)
			for i := range times {
				time.Sleep(30 * time.Millisecond) // the kernel is still taking the last namespaces down
				start := time.Now()
				c, err := connect(argv, buffer)
				if err != nil {
					return 0, err
				}
				times[i] = time.Since(start).Seconds()
				if err := c.close(); err != nil {
					return 0, err
				}
			}
			return median(times), nil
		}})
	}
	return l.compare(row{figure: "Launch to first reply", atMost: 2, format: asDuration}, contenders...)
}

// benchMemory reads the resident size of each wrapper after one call.
func benchMemory(l *lab) error {
	const target = 15
	return l.withField(0, func(f *field) error {
		sizes, others := make([]float64, len(f.clients)), []string{}
		for i, c := range f.clients {
			err := c.call("tools/call", smallCall())
			if err != nil {
				return err
			}
			time.Sleep(200 * time.Millisecond)
			if sizes[i], err = residentMB(c.cmd.Process.Pid); err != nil {
				return err
			}
			if i > 2 {
				others = append(others, fmt.Sprintf("%s %.1f MB", f.names[i], sizes[i]))
			}
		}
		printRow("Idle memory of the broker", fmt.Sprintf("%.1f MB relay", sizes[relayFloor]), fmt.Sprintf("%.1f MB", sizes[2]), "",
			fmt.Sprintf("≤ %d MB%s", target, missed(sizes[2] > target)), strings.Join(others, ", "))
		return nil
	})
}

func residentMB(pid int) (float64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	pages, err := strconv.ParseFloat(strings.Fields(string(statm))[1], 64)
	return pages * float64(os.Getpagesize()) / 1e6, err
}
