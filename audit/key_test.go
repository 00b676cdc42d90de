package audit

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestKeyFileIsPKCS8(t *testing.T) {
	key := testKey(1)
	standard := pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: must(x509.MarshalPKCS8PrivateKey(key.private))})
	if !bytes.Equal(key.encode(), standard) {
		t.Fatalf("%s", key.encode())
	}
	edited := append([]byte("\ufeff# a note\r\n"), bytes.ReplaceAll(standard, []byte("\n"), []byte("\r\n"))...)
	if must(LoadKey(save(t, edited))).PublicKey() != key.PublicKey() {
		t.Fatal("another key was read")
	}
}

func TestAKeyFileIsNeverOverwritten(t *testing.T) {
	for _, text := range []string{"", "not a key"} {
		path := save(t, []byte(text))
		_, loadErr := LoadOrCreateKey(path)
		_, _, rotateErr := RotateKey(path)
		if _, err := GenerateKey(path); !errors.Is(err, fs.ErrExist) || loadErr == nil || rotateErr == nil || string(must(os.ReadFile(path))) != text {
			t.Errorf("%q: %v, %v, %v", text, err, loadErr, rotateErr)
		}
	}
}

func TestRotationKeepsEveryKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first := must(GenerateKey(path))
	var rotations sync.WaitGroup
	for range 4 {
		rotations.Go(func() {
			if _, _, err := RotateKey(path); err != nil {
				t.Error(err)
			}
		})
	}
	rotations.Wait()
	if ring := must(LoadKeyring(path)); len(ring) != 5 || ring.Find(first.PublicKey()) == nil || ring[0].PublicKey() == first.PublicKey() {
		t.Fatal(ring.PublicKeys())
	}
}
