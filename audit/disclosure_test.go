package audit

import (
	"bytes"
	"strings"
	"testing"
)

func TestDisclosureOpensOneRecordAlone(t *testing.T) {
	ring, trust := Keyring{testKey(1)}, trusting(testKey(1))
	for given, line := range map[string]uint64{"{\r\n  \"q\": \"tea\"\r\n}\r\n": 2, `{"content":[]}`: 5, `{"price":12.50}`: 7} {
		proof := must(Disclose(vectorPath, ring, 0, []byte(given)))
		shown := must(proof.Check(vectorPath, trust))
		if proof.Line != line || (shown.Outcome != nil) != (line == 5) || shown.Decision.Tool == "" {
			t.Fatalf("%+v: %+v", proof, shown)
		}
	}

	good := *must(Disclose(vectorPath, ring, 2, []byte(`{"q":"tea"}`)))
	otherContent, otherRecord, otherLog := good, good, good
	otherContent.Content = `{"q":"gin"}`
	otherRecord.Line, otherRecord.Content = 3, `{}` // which is what line 3 holds
	otherLog.Log += "0"
	for _, bad := range []Disclosure{otherContent, otherRecord, otherLog} {
		if _, err := bad.Check(vectorPath, trust); err == nil {
			t.Errorf("accepted %+v", bad)
		}
	}
	if _, err := good.Check(save(t, bytes.Join(linesOf(vector())[:2], nil)), trust); err == nil {
		t.Error("accepted a record that no signature vouches for")
	}
	if _, err := Disclose(vectorPath, ring, 3, []byte(good.Content)); err == nil {
		t.Error("disclosed the wrong line")
	}
}

func TestDisclosureAsksWhichOfTwo(t *testing.T) {
	path := sealedLog(t, t.TempDir(), testKey(1), "s", "echo", "echo")
	if _, err := Disclose(path, Keyring{testKey(1)}, 0, []byte(`{"tool":"echo"}`)); err == nil || !strings.Contains(err.Error(), "lines 2 and 4") {
		t.Fatal(err)
	}
}
