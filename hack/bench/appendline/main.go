// Appendline is the least that a recording hook can do: it reads its input and
// appends one signed, synced line to the file that it is given.
package main

import (
	"crypto/ed25519"
	"encoding/hex"
	"io"
	"os"
)

func main() {
	event, err := io.ReadAll(os.Stdin)
	check(err)
	file, err := os.OpenFile(os.Args[1], os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	check(err)
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	_, err = file.Write(append(hex.AppendEncode(event, ed25519.Sign(key, event)), '\n'))
	check(err)
	check(file.Sync())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
