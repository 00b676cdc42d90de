package lock

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"strings"

	"postern/internal/termtext"
)

// Annotate writes a GitHub Actions workflow command for each change, and for a
// server that did not answer. file is what to annotate, unless a change is
// itself a file's.
func Annotate(w io.Writer, r Review, file string) {
	annotate := func(level, file, message string) {
		escape := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C").Replace
		fmt.Fprintf(w, "::%s file=%s,title=Postern lock::%s\n",
			level, escape(termtext.Line(file)), strings.ReplaceAll(termtext.Clip(r.about(message), 1024), "%", "%25"))
	}
	if r.Problem != "" {
		annotate("error", file, r.Problem)
	}
	for _, c := range r.Changes {
		level, file := "warning", file
		if c.Kind == Changed || c.Risk == High {
			level = "error"
		}
		if c.Subject == File {
			file = cmp.Or(c.inProject, c.Name)
		}
		annotate(level, file, fmt.Sprintf("%s (%s risk: %s)", c.Title(), c.Risk, c.Reason))
	}
}

func (r Review) about(message string) string {
	if r.Server == "" {
		return message
	}
	return r.Server + ": " + message
}

// Summarize writes the Markdown of a step summary. All that comes from a server
// is inside a pre element, where Markdown is not read.
func Summarize(w io.Writer, reviews []Review) {
	const budget = 900 << 10 // GitHub drops a summary of more than 1 MiB
	var body strings.Builder
	for _, r := range reviews {
		if r.Problem != "" {
			fmt.Fprintf(&body, "<pre>%s</pre>\n\n", html.EscapeString(termtext.Clip(r.about(r.Problem), 1024)))
		}
		for _, c := range r.Changes {
			title := termtext.Clip(r.about(fmt.Sprintf("%s (%s risk: %s)", c.Title(), c.Risk, c.Reason)), 1024)
			block := fmt.Sprintf("<pre>%s\n%s</pre>\n\n", html.EscapeString(title), html.EscapeString(c.Diff()))
			if body.Len()+len(block) > budget {
				fmt.Fprintf(w, "## Postern lock\n\n%sThe rest is in the step's log.\n", &body)
				return
			}
			body.WriteString(block)
		}
	}
	if body.Len() == 0 {
		body.WriteString("Everything matches its pins.\n")
	}
	fmt.Fprintf(w, "## Postern lock\n\n%s", &body)
}
