package main

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"postern/hack/bench/payload"
)

func init() { suites = append(suites, suite{"calls", benchCalls}, suite{"payloads", benchPayloads}) }

// serve is Postern with every default on.
func (l *lab) serve(name string) wrapper {
	return wrapper{"Postern", []string{l.postern, "serve", "--name", name, "--receipts", "{dir}", "--allow-tool", "*", "--"}}
}

// command returns the wrapper's command line around the instant server.
func (l *lab) command(w wrapper, dir string, serverArgs ...string) ([]string, error) {
	server, err := l.build("hack/bench/instant")
	return slices.Concat(w.in(dir).argv, []string{server}, serverArgs), err
}

// field is an open session through each floor, Postern and the peers.
type field struct {
	*lab
	names   []string
	clients []*client
}

const relayFloor, durableFloor = 0, 1

func (l *lab) withField(moreTools int, measure func(*field) error) (err error) {
	floor, err := l.build("hack/bench/floor")
	if err != nil {
		return err
	}
	f := &field{lab: l}
	for _, w := range append([]wrapper{
		{"relay", []string{floor, "relay"}},
		{"durable", []string{floor, "durable", "{dir}/floor"}},
		l.serve("instant-" + strconv.Itoa(moreTools)),
	}, l.peers...) {
		dir, err := l.scratch()
		if err != nil {
			return err
		}
		argv, err := l.command(w, dir, strconv.Itoa(moreTools))
		if err != nil {
			return err
		}
		c, err := open(argv)
		if err != nil {
			return err
		}
		defer c.close()
		f.names, f.clients = append(f.names, w.name), append(f.clients, c)
	}
	return measure(f)
}

func (f *field) compare(r row, floor int, sample func(*client) (float64, error)) error {
	var contenders []contender
	for i, c := range f.clients {
		if i == floor || i > durableFloor {
			contenders = append(contenders, contender{f.names[i], func() (float64, error) { return sample(c) }})
		}
	}
	return f.lab.compare(r, contenders...)
}

func (f *field) latency(r row, floor, calls int, method string, params []byte) error {
	r.format = asDuration
	return f.compare(r, floor, func(c *client) (float64, error) {
		return medianSeconds(calls, func() error { return c.call(method, params) })
	})
}

func (f *field) argument(r row, kind string) error {
	return f.latency(r, durableFloor, 40, "tools/call", toolCall("echo", payload.Value(kind, 64<<10)))
}

func (f *field) result(r row, kind string) error {
	return f.latency(r, relayFloor, 15, "tools/call", toolCall(kind, []byte(`""`)))
}

func benchCalls(l *lab) error {
	return l.withField(0, func(f *field) error {
		return errors.Join(
			f.latency(row{figure: "Small call, one at a time", atMost: 1.15}, durableFloor, 200, "tools/call", smallCall()),
			f.compare(row{figure: "Small calls, 64 in flight", atLeast: 0.3, format: asRate}, durableFloor, func(c *client) (float64, error) {
				const calls = 4000
				start := time.Now()
				err := c.pipeline(calls, 64, smallCall())
				return calls / time.Since(start).Seconds(), err
			}),
			f.argument(row{figure: "64 KiB argument", atMost: 2.5}, "prose"),
			f.result(row{figure: "1 MiB result", atMost: 7}, "prose"),
		)
	})
}

// benchPayloads repeats the large rows with content that is harder to scan.
func benchPayloads(l *lab) error {
	return l.withField(1000, func(f *field) (err error) {
		for _, kind := range payload.Kinds[1:] {
			err = errors.Join(err,
				f.argument(row{figure: "64 KiB argument, " + kind, atMost: 2.5}, kind),
				f.result(row{figure: "1 MiB result, " + kind, atMost: 7}, kind))
		}
		return errors.Join(err, f.latency(row{figure: "Listing 1,000 tools"}, relayFloor, 10, "tools/list", []byte("{}")))
	})
}
