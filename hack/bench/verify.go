package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func init() { suites = append(suites, suite{"verify", benchVerify}) }

// benchVerify times the whole verify process on the log of calls made one at a
// time, which has the most signatures that a log can have.
func benchVerify(l *lab) error {
	log, err := l.writeLog(l.serve("verify"))
	if err != nil {
		return err
	}
	// A peer's log has another size, so each is timed per byte of its own.
	contenders := []contender{
		perMB("SHA-256", log, func() error { return hashFile(log) }),
		perMB("Postern", log, func() error { return succeed(l.postern, "verify", "--file", log) }),
	}
	if l.peerVerify != "" && len(l.peers) > 0 {
		peerLog, err := l.writeLog(l.peers[0])
		if err != nil {
			return err
		}
		command := strings.ReplaceAll(l.peerVerify, "{dir}", filepath.Dir(peerLog))
		contenders = append(contenders, perMB(l.peers[0].name, peerLog, func() error { return succeed("sh", "-c", command) }))
	}
	return l.compare(row{figure: "`verify`, per MB of log", atMost: 10, format: asDuration}, contenders...)
}

func (l *lab) writeLog(w wrapper) (string, error) {
	const calls = 20_000
	dir, err := l.scratch()
	if err != nil {
		return "", err
	}
	argv, err := l.command(w, dir)
	if err != nil {
		return "", err
	}
	c, err := open(argv)
	if err != nil {
		return "", err
	}
	if err := errors.Join(c.pipeline(calls, 1, smallCall()), c.close()); err != nil {
		return "", err
	}
	logs, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if len(logs) != 1 {
		return "", fmt.Errorf("%s wrote %d logs", w.name, len(logs))
	}
	return logs[0], nil
}

func perMB(name, path string, work func() error) contender {
	return contender{name, func() (float64, error) {
		info, err := os.Stat(path)
		if err != nil {
			return 0, err
		}
		seconds, err := medianSeconds(1, work)
		return seconds / float64(info.Size()) * 1e6, err
	}}
}

func hashFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(sha256.New(), file)
	return err
}

func succeed(argv ...string) error {
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", argv[0], err, out)
	}
	return nil
}
