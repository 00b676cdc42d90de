package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func init() { suites = append(suites, suite{"hook", benchHook}) }

// benchHook times whole processes, from start to exit, as an agent waits for them.
func benchHook(l *lab) error {
	floor, err := l.build("hack/bench/appendline")
	if err != nil {
		return err
	}
	dir, err := l.scratch()
	if err != nil {
		return err
	}
	event := fmt.Sprintf(`{"hook_event_name":"PreToolUse","session_id":"bench","cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}`,
		dir, "cd web && rm -rf dist && npm run build 2>&1 | tail -n 20 > ../build.log")
	process := func(argv ...string) func() (float64, error) {
		return func() (float64, error) {
			return medianSeconds(20, func() error {
				var said bytes.Buffer
				cmd := exec.Command(argv[0], argv[1:]...)
				cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(event), &said, &said
				if err := cmd.Run(); err != nil || said.Len() > 0 {
					return fmt.Errorf("%s did not pass in silence: %s", cmd, bytes.TrimSpace(fmt.Append(said.Bytes(), " ", err)))
				}
				return nil
			})
		}
	}
	err = l.compare(row{figure: "`hook`, whole process, record included", format: asDuration, atMost: 3},
		contender{"signed line", process(floor, filepath.Join(dir, "floor.log"))},
		contender{"postern", process(l.postern, "hook", "claude")})
	if logs, _ := filepath.Glob(filepath.Join(os.Getenv("POSTERN_HOME"), "receipts", "*.jsonl")); err == nil && len(logs) == 0 {
		return errors.New("the hook wrote no log")
	}
	return err
}
