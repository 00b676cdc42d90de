package lock

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
)

func TestRiskAndItsReason(t *testing.T) {
	const before = `{"name":"a","title":"A","description":"adds","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"x":{}}}}`
	for _, c := range []struct {
		old, new string
		risk     Risk
		reason   string
	}{
		{`"A"`, `"Add"`, Low, "displays its title"},
		{`adds`, `sums`, Medium, "acts on its description"},
		{`"x":{}`, `"x":{},"note":{}`, Medium, "new arguments (note)"},
		{`true`, `false`, High, "only reads"},
		{`adds`, poison, High, ""},
	} {
		change := newChange(Tool, "a", jsontext.Value(before), jsontext.Value(strings.Replace(before, c.old, c.new, 1)))
		if change.Risk != c.risk || !strings.Contains(change.Reason, c.reason) {
			t.Errorf("%s: %s, %s", c.new, change.Risk, change.Reason)
		}
	}
}

func TestServerTextStaysText(t *testing.T) {
	const hostile = `"\u001b[2J\u202e\n::error::x\n</pre><img src=x> ##[group]\r%0A"`
	r := Review{Server: "s\n::x", Changes: []Change{
		newChange(Instructions, "", jsontext.Value(hostile), jsontext.Value(strings.Replace(hostile, "2J", "3J", 1))),
		newChange(Tool, "a\n::x", nil, jsontext.Value(`{"name":`+hostile+`}`)),
	}}
	var log, annotations, summary strings.Builder
	for _, c := range r.Changes {
		log.WriteString(termtext.Inert(c.Title() + "\n" + c.Diff()))
	}
	Annotate(&annotations, r, "a,b:c.json")
	Summarize(&summary, []Review{r})
	if all := log.String() + annotations.String() + summary.String(); strings.ContainsAny(all, "\x1b\u202e\r") {
		t.Errorf("a control character passed:\n%q", all)
	}
	if strings.Contains(log.String(), "\n ::") || strings.Contains(log.String(), "##[") {
		t.Errorf("the log holds a command:\n%s", &log)
	}
	if strings.Count(annotations.String(), "\n") != 2 || !strings.HasPrefix(annotations.String(), "::error file=a%2Cb%3Ac.json,") {
		t.Errorf("annotations:\n%s", &annotations)
	}
	if strings.Contains(summary.String(), "<img") || strings.Count(summary.String(), "</pre>") != 2 {
		t.Errorf("summary:\n%s", &summary)
	}
}
