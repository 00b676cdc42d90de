// Netclient is the client of the egress benchmark. It prints one figure.
//
//	netclient (down | up | connect) HOST:PORT
//
// The server reads one byte, the mode's first letter. down and up print bytes
// per second, and connect the median seconds from dial to the first reply.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"time"
)

const (
	volume      = 512 << 20
	connections = 300
)

func main() {
	mode, address := os.Args[1], os.Args[2]
	if mode != "connect" {
		fmt.Println(volume / exchange(mode, address, volume).Seconds())
		return
	}
	times := make([]time.Duration, connections)
	for i := range times {
		times[i] = exchange(mode, address, 1)
	}
	slices.Sort(times)
	fmt.Println(times[connections/2].Seconds())
}

var buffer = make([]byte, 256<<10)

func exchange(mode, address string, size int) time.Duration {
	start := time.Now()
	conn, err := net.Dial("tcp", address)
	check(err)
	defer conn.Close()
	_, err = conn.Write([]byte(mode[:1]))
	for moved := 0; moved < size && err == nil; {
		var n int
		if mode == "up" {
			n, err = conn.Write(buffer)
		} else {
			n, err = conn.Read(buffer)
		}
		moved += n
	}
	check(err)
	if mode == "up" { // It counts once the server has read it all.
		check(conn.(*net.TCPConn).CloseWrite())
		_, err = io.ReadFull(conn, buffer[:1])
		check(err)
	}
	return time.Since(start)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
