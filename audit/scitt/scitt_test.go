package scitt

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/veraison/go-cose"

	"postern/audit"
	"postern/audit/internal/logtest"
	"postern/internal/testkit"
)

const issuer = "https://example.com"

func export(t *testing.T, home *logtest.Home, log string, algorithm Algorithm) ([]string, error) {
	e := Exporter{Dir: filepath.Join(t.TempDir(), "out"), Issuer: issuer, Key: home.Key, Algorithm: algorithm, Trust: home.Trust()}
	_, err := e.Export(log)
	return logtest.Must(filepath.Glob(filepath.Join(e.Dir, "*"))), err
}

func session(home *logtest.Home) string {
	s := home.Start("server")
	s.Call("echo")
	return s.End()
}

func TestPayloadsAreTheLog(t *testing.T) {
	home := logtest.NewHome(t)
	log := session(home)
	for _, algorithm := range []Algorithm{Ed25519, EdDSA} {
		var joined []byte
		for _, file := range logtest.Must(export(t, home, log, algorithm)) {
			statement, got, err := Verify(logtest.Must(os.ReadFile(file)), home.Keys())
			if err != nil || got != algorithm || statement.Issuer != issuer || statement.Subject+audit.Extension != filepath.Base(log) {
				t.Fatalf("%+v, %d, %v", statement, got, err)
			}
			joined = append(joined, statement.Payload...)
		}
		if !bytes.Equal(joined, logtest.Must(os.ReadFile(log))) {
			t.Fatalf("%s", joined)
		}
	}
}

func TestOnlyAVerifiedLogIsExported(t *testing.T) {
	home := logtest.NewHome(t)
	changed, cut := session(home), session(home)
	logtest.Edit(t, changed, `"ok"`, `"no"`)
	logtest.Cut(t, cut, 3)
	for _, log := range []string{changed, cut} {
		if files, err := export(t, home, log, Ed25519); err == nil || len(files) > 0 {
			t.Errorf("%v, %q", err, files)
		}
	}
}

const frozen = "d284585aa4013203706170706c69636174696f6e2f6a736f6e045820cecc1507dc1ddd7295951c290888f095adb9044d1b73d696e6df065d683bd4fc0fa3017368747470733a2f2f6578616d706c652e636f6d02636c6f67061a6b49d200a0437b7d0a5840dc1b2a8dc015f5ba2a4011fa50f95184d7897228e6abbb26043c3eba0345b2d50f6c494bf1bff175905ca380d329b226eec058aff001d168ea394397c6ffbc06"

func TestFrozenStatementAndEveryChangeToIt(t *testing.T) {
	home := logtest.NewHome(t)
	data := logtest.Must(Sign(Statement{issuer, "log", time.Unix(1_800_000_000, 0), []byte("{}\n")}, home.Key, Ed25519))
	if hex.EncodeToString(data) != frozen {
		t.Fatalf("%x", data)
	}
	if _, _, err := Verify(data, []audit.PublicKey{audit.NewKey([32]byte{2}).PublicKey()}); err == nil {
		t.Error("its own key id was trusted")
	}
	for i := range data {
		for bit := range 8 {
			data[i] ^= 1 << bit
			if _, _, err := Verify(data, home.Keys()); err == nil {
				t.Errorf("bit %d of byte %d does not matter", bit, i)
			}
			data[i] ^= 1 << bit
		}
	}
}

func TestWellSignedMessagesThatAreNoStatements(t *testing.T) {
	home := logtest.NewHome(t)
	for want, edit := range map[string]func(cose.ProtectedHeader){
		"CWT claims": func(h cose.ProtectedHeader) { delete(h, cose.HeaderLabelCWTClaims) },
		"key id":     func(h cose.ProtectedHeader) { delete(h, cose.HeaderLabelKeyID) },
		"critical":   func(h cose.ProtectedHeader) { h[int64(99)], h[cose.HeaderLabelCritical] = 1, []any{int64(99)} },
		"algorithm":  func(h cose.ProtectedHeader) { h[cose.HeaderLabelAlgorithm] = cose.AlgorithmES256 },
	} {
		header := cose.ProtectedHeader{
			cose.HeaderLabelAlgorithm: Ed25519, cose.HeaderLabelKeyID: []byte("k"),
			cose.HeaderLabelCWTClaims: cose.CWTClaims{cose.CWTClaimIssuer: issuer, cose.CWTClaimSubject: "log"},
		}
		edit(header)
		data := logtest.Must(cose.Sign1(nil, signer{home.Key, logtest.Must(header.Algorithm())}, cose.Headers{Protected: header}, []byte("{}"), nil))
		if _, _, err := Verify(data, home.Keys()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestAJavaScriptLibraryVerifiesStatements(t *testing.T) {
	modules, home := testkit.NPM(t, "@auth0/cose@1.0.2"), logtest.NewHome(t)
	log := session(home)
	for _, algorithm := range []Algorithm{Ed25519, EdDSA} {
		files := logtest.Must(export(t, home, log, algorithm))
		logtest.Edit(t, files[2], `"ok"`, `"no"`)
		node := exec.Command("node", append([]string{"testdata/check.cjs", home.Key.PublicKey().String()}, files...)...)
		node.Env = append(os.Environ(), "NODE_PATH="+modules)
		claims := fmt.Sprintf("%d %s %s", algorithm, issuer, strings.TrimSuffix(filepath.Base(log), audit.Extension))
		want := fmt.Sprintf("good %[1]s header\ngood %[1]s decision\nbad %[1]s outcome\ngood %[1]s seal\n", claims)
		if got, _ := node.CombinedOutput(); string(got) != want {
			t.Errorf("got:\n%swant:\n%s", got, want)
		}
	}
}
