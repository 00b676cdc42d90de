package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
)

func init() { suites = append(suites, suite{"remote", benchRemote}) }

// benchRemote compares what Postern adds to a call over HTTP with what it adds
// to one over stdio. Both sign and sync the same record.
func benchRemote(l *lab) error {
	url, stop, err := l.startHTTPServer()
	if err != nil {
		return err
	}
	defer stop()
	return errors.Join(l.remoteOverhead("JSON reply", url+"/json"), l.remoteOverhead("streamed reply", url+"/stream"))
}

func (l *lab) startHTTPServer() (url string, stop func(), err error) {
	program, err := l.build("hack/bench/instanthttp")
	if err != nil {
		return "", nil, err
	}
	server := exec.Command(program)
	stdout, err := server.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	if err := server.Start(); err != nil {
		return "", nil, err
	}
	url, err = bufio.NewReader(stdout).ReadString('\n')
	return strings.TrimSpace(url), func() { _, _ = server.Process.Kill(), server.Wait() }, err
}

func (l *lab) remoteOverhead(kind, url string) error {
	dir, err := l.scratch()
	if err != nil {
		return err
	}
	local, err := l.command(l.serve("instant-0"), dir)
	if err != nil {
		return err
	}
	remote := l.serve("instant-http").in(dir).argv
	remote = append(remote[:len(remote)-1], "--url", url)

	calls := []func() error{directCall(url)}
	for _, argv := range [][]string{remote, local[len(local)-1:], local} {
		c, err := open(argv)
		if err != nil {
			return err
		}
		defer c.close()
		calls = append(calls, func() error { return c.call("tools/call", smallCall()) })
	}
	var direct, overHTTP, overStdio, excess []float64
	for round := range l.rounds + 1 {
		times := make([]float64, len(calls))
		for turn := range calls {
			i := (round + turn) % len(calls)
			if times[i], err = medianSeconds(200, calls[i]); err != nil {
				return err
			}
		}
		if round > 0 { // the first warms up
			direct, overHTTP, overStdio = append(direct, times[0]), append(overHTTP, times[1]), append(overStdio, times[3]-times[2])
			excess = append(excess, times[1]-times[0]-(times[3]-times[2]))
		}
	}
	const target = 100e-6
	printRow("Remote call, "+kind, fmt.Sprintf("%s direct + %s stdio overhead", asDuration(median(direct)), asDuration(median(overStdio))),
		asDuration(median(overHTTP)), fmt.Sprintf("%+.0f µs", median(excess)*1e6), "≤ +100 µs"+missed(median(excess) > target), "")
	return nil
}

// directCall makes the same call with net/http alone, on a connection that stays open.
func directCall(url string) func() error {
	frame := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":%s}`, smallCall())
	return func() error {
		response, err := http.Post(url, "application/json", bytes.NewReader(frame))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if reply, err := io.ReadAll(response.Body); err != nil || !bytes.Contains(reply, []byte(`"result"`)) {
			return errors.Join(fmt.Errorf("the call failed: %.300s", reply), err)
		}
		return nil
	}
}
