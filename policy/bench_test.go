package policy

import (
	"fmt"
	"strings"
	"testing"
)

// manyRules is a policy of n rules, in the shapes that people write.
func manyRules(n int) string {
	shapes := []string{
		`"pattern": "(?i)drop\\s+table\\s+orders_#\\b"`,
		`"pattern": "internal-host-#\\.example\\.(com|org)"`,
		`"pattern": "forbidden_word_#"`,
		`"tool": "service#/delete_*"`,
		`"tool": "*_item_#", "argument": "path", "inside": "/srv/data/#"`,
		`"argument": "command", "pattern": "^deploy-#\\s.*--prod"`,
		`"argument": "field_#", "equals": "x"`,
		`"argument": "path", "glob": "**/secret_#/*"`,
	}
	var rules strings.Builder
	for i := range n {
		shape := strings.ReplaceAll(shapes[i%len(shapes)], "#", fmt.Sprint(i))
		fmt.Fprintf(&rules, `{"id": "rule-%d", "verdict": "deny", "message": "Not this one.", %s},`+"\n", i, shape)
	}
	return `{"tools": {"allow": "*"}, "rules": [` + rules.String() + `]}`
}

func BenchmarkThousandRules(b *testing.B) {
	text := manyRules(1000)
	small := call("run", `{"command":"cd web && npm run build","path":"/project/web/src/index.ts"}`)
	large := call("run", `{"path":"/project/a.json","rows":[`+strings.Repeat(`{"id":1234,"name":"a row","tags":["a","b"]},`, 1500)+`0]}`)
	b.Run("load and decide, as a hook does", func(b *testing.B) {
		for b.Loop() {
			load(b, text).Decide(small)
		}
	})
	p := load(b, text)
	b.Run("small call", func(b *testing.B) {
		for b.Loop() {
			p.Decide(small)
		}
	})
	b.Run("64 KiB call", func(b *testing.B) {
		for b.Loop() {
			p.Decide(large)
		}
	})
	b.Run("list 1,000 tools", func(b *testing.B) {
		for b.Loop() {
			fresh := merge(p.layers)
			for i := range 1000 {
				fresh.Lists("srv", fmt.Sprint("get_thing_", i), nil)
			}
		}
	})
}
