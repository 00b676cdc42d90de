// Package payload makes the benchmark's large arguments and results.
package payload

import (
	"math/rand/v2"
	"strings"
)

// Kinds are the sorts of content that tools really carry.
var Kinds = []string{"prose", "code", "unicode", "base64", "objects"}

// Value returns about size bytes of JSON, the same on every run.
func Value(kind string, size int) []byte {
	open, end, pieces := `"`, `"`, ""
	switch kind {
	case "prose":
		pieces = "the |a |of |and |to |server |returns |each |request |which |is |when |file |after |that |Results |were |given. |It |shows, |key |not "
	case "code":
		pieces = `func |return |if (|) {\n\t|}\n|\"name\"|err|items[i]|, | = |\\n|// next\n|value.|nil|0x1f|\t\t`
	case "unicode":
		pieces = "日本語|の|テキスト|を|確認|。|данные |и |Größe |😀|这是|文件"
	case "base64":
		pieces = strings.Join(strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", ""), "|")
	case "objects":
		open, end = "[", "0]"
		pieces = `{"id":1234,"name":"row","tags":["a","b"]},|{"at":{"x":1.5,"y":[[[2]]]},"ok":true},|null,`
	}
	choices, random := strings.Split(pieces, "|"), rand.New(rand.NewPCG(1, 2))
	out := append(make([]byte, 0, size+64), open...)
	for len(out) < size {
		out = append(out, choices[random.IntN(len(choices))]...)
	}
	return append(out, end...)
}

// Result returns a tool's result that carries such a value.
func Result(kind string, size int) []byte {
	before, after := `{"content":[{"type":"text","text":`, `}]}`
	switch kind {
	case "base64":
		before = `{"content":[{"type":"image","mimeType":"image/png","data":`
	case "objects":
		before, after = `{"content":[],"structuredContent":{"rows":`, `}}`
	}
	return append(append([]byte(before), Value(kind, size)...), after...)
}
