package report

import (
	"fmt"
	"html"
	"strings"

	"postern/internal/termtext"
)

// markup is HTML. A string can become markup only through [text], or by being
// a constant in this package; html/template would cost every start of postern
// its package init.
type markup string

// text escapes a string for an element or a quoted attribute. Invisible and
// direction-changing characters are spelled out, as in a terminal.
func text(s string) markup { return markup(html.EscapeString(termtext.Clip(s, maxNote))) }

func textf(format string, args ...any) markup { return text(fmt.Sprintf(format, args...)) }

// tag wraps content in an element; open may hold attributes after the name.
func tag(open markup, content ...markup) markup {
	name, _, _ := strings.Cut(string(open), " ")
	return "<" + open + ">" + concat(content) + "</" + markup(name) + ">"
}

func concat(parts []markup) markup {
	var all strings.Builder
	for _, part := range parts {
		all.WriteString(string(part))
	}
	return markup(all.String())
}

// number is a table cell; a zero is left blank, so that the rest stands out.
func number(n int) markup {
	if n == 0 {
		return "<td></td>"
	}
	return tag(`td class="n"`, textf("%d", n))
}

func cell(s string) markup { return tag("td", text(s)) }

func figure(s string) markup { return tag(`td class="n"`, text(s)) }

// table lays out rows under headings, of which those that end in # hold figures.
func table[T any](items []T, whenEmpty markup, headings []markup, row func(T) []markup) markup {
	if len(items) == 0 {
		return tag(`p class="quiet"`, whenEmpty)
	}
	var head, body []markup
	for _, heading := range headings {
		if name, isFigure := strings.CutSuffix(string(heading), "#"); isFigure {
			head = append(head, tag(`th scope="col" class="n"`, markup(name)))
		} else {
			head = append(head, tag(`th scope="col"`, heading))
		}
	}
	for _, item := range items {
		body = append(body, tag("tr", row(item)...), "\n")
	}
	return tag(`div class="scroll" tabindex="0"`, tag("table", tag("thead", tag("tr", head...)), tag("tbody", body...)))
}
