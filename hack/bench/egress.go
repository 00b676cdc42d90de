package main

import (
	"bytes"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
)

func init() { suites = append(suites, suite{"egress", benchEgress}) }

// benchEgress runs one client against a listener on loopback, directly and
// under 'postern run' with its log.
func benchEgress(l *lab) error {
	client, err := l.build("hack/bench/netclient")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answerNetclient(conn)
		}
	}()
	address := listener.Addr().String()
	for _, r := range [][2]string{{"down", "Egress, download"}, {"up", "Egress, upload"}, {"connect", "Egress, connection to first byte"}} {
		var direct, gated []float64
		for range l.rounds {
			floor, err := figureOf(client, r[0], address)
			if err != nil {
				return err
			}
			figure, err := figureOf(l.postern, "run", "--isolate=required", "--allow-host", address, "--", client, r[0], address)
			if err != nil {
				return err
			}
			direct, gated = append(direct, floor), append(gated, figure)
		}
		floor, figure := median(direct), median(gated)
		format, target := asBandwidth, "≥ 1 GB/s"+missed(figure < 1e9)
		if r[0] == "connect" {
			format, target = asDuration, "< 1 ms more"+missed(figure-floor >= 1e-3)
		}
		printRow(r[1], format(floor)+" direct", format(figure), fmt.Sprintf("%.3g ×", figure/floor), target, "")
	}
	return nil
}

func figureOf(argv ...string) (float64, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, &stderr)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}

func answerNetclient(conn net.Conn) {
	defer conn.Close()
	mode := make([]byte, 1)
	_, err := conn.Read(mode)
	if mode[0] != 'c' {
		for buffer := make([]byte, 256<<10); err == nil; {
			if mode[0] == 'd' {
				_, err = conn.Write(buffer)
			} else {
				_, err = conn.Read(buffer)
			}
		}
	}
	_, _ = conn.Write(mode) // A client that has enough is gone.
}

func asBandwidth(perSecond float64) string { return fmt.Sprintf("%.2f GB/s", perSecond/1e9) }
