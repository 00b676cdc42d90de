package report

import (
	_ "embed"
	"slices"
	"time"

	"postern/audit"
	"postern/internal/termtext"
)

//go:embed page.css
var style string

// The page has no script and loads nothing, and its policy holds it to that.
const pageStart = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Postern report</title>
`

// Page returns one self-contained HTML page. Its times are in UTC.
func Page(s *Summary, verification *audit.Report, keys []audit.PublicKey, now time.Time) []byte {
	latest := s.Latest()
	return []byte(concat([]markup{
		pageStart, tag("style", markup(style)),
		tag("main",
			tag("h1", "Postern report"),
			tag(`p class="quiet"`, text(verification.Path), " · written ", moment(now), " · times are UTC"),
			verdict(verification, keys), totals(s),
			section("timeline", "Timeline", timeline(s)),
			section("tools", "Calls by tool", tools(s.Tools())),
			section("refusals", "Refusals", refusals(s.Refusals())),
			section("hosts", "Hosts reached", hosts(s.Hosts())),
			section("sessions", "Sessions"+lastOf(s.Sessions), sessions(s.sessions[max(len(s.sessions)-maxLatest, 0):])),
			section("activity", "Latest activity", activity(latest)),
		), "\n</html>\n",
	}))
}

func section(id, title, content markup) markup {
	return tag(`section id="`+id+`"`, tag("h2", title), content) + "\n"
}

func lastOf(n int) markup {
	if n <= maxLatest {
		return ""
	}
	return textf(" (the last %d of %d)", maxLatest, n)
}

func moment(t time.Time) markup {
	if t.IsZero() {
		return ""
	}
	return tag("time", text(t.UTC().Format(time.DateTime)))
}

// word shows a verdict, a status or a finding in its colour.
func word[T ~string](element markup, w T) markup {
	var class markup
	switch string(w) {
	case "":
		return ""
	case string(audit.Verified), audit.StatusOK, audit.Allow:
		class = "good"
	case string(audit.Failed), string(audit.Broken), audit.Deny:
		class = "bad"
	case string(audit.Unknown), string(audit.Open):
		class = "quiet"
	default:
		class = "warn"
	}
	return tag(element+` class="`+class+`"`, text(string(w)))
}

// named is the cell that names a row or a group, with a mark if it is not all verified.
func named(name string, unverified bool) markup {
	if unverified {
		return tag("td", tag(`b class="bad"`, "unverified"), " ", text(name))
	}
	return cell(name)
}

func verdict(v *audit.Report, keys []audit.PublicKey) markup {
	names := slices.DeleteFunc(audit.CheckNames(), func(name string) bool { return v.Checks[name].Result == "" })
	content := []markup{
		tag("p", word("strong", v.Status), " ", text(v.Summary())),
		table(names, "", []markup{"Check", "Result", "Detail"}, func(name string) []markup {
			return []markup{cell(name), tag("td", word("b", v.Checks[name].Result)), cell(v.Checks[name].Detail)}
		}),
	}
	var problems []markup
	for _, log := range v.Logs {
		if log.Fault != nil && v.Folder {
			problems = append(problems, tag(`p class="bad"`, text(log.File), ": ", text(log.Summary())))
		}
	}
	for _, removal := range v.Removed {
		if !removal.Forgotten {
			problems = append(problems, tag(`p class="bad"`, text(removal.ID+" was removed; "+removal.Evidence)))
		}
	}
	content = append(content, problems[:min(len(problems), maxLatest)]...)
	for _, key := range keys {
		content = append(content, tag(`p class="quiet"`, "Trusted key ", tag("code", text(key.String()))))
	}
	content = append(content, tag(`p class="quiet"`, "This page is not signed. The evidence is the logs: check them with <code>postern verify</code>."))
	return tag(`section id="verification" class="verdict"`, content...)
}

func totals(s *Summary) markup {
	total := func(name markup, n int) markup { return tag("div", tag("dt", name), tag("dd", textf("%d", n))) }
	t := s.Total
	return tag("dl", total("Sessions", s.Sessions), total("Allowed", t.Allowed), total("Asked", t.Asked),
		total("Refused", t.Refused), total("Ended badly", t.Failed), total("Unverified", t.Unverified))
}

func timeline(s *Summary) markup {
	const count = 72
	if s.Total.count() == 0 {
		return tag(`p class="quiet"`, "No calls.")
	}
	tallies := s.timeline(count)
	tallest := slices.MaxFunc(tallies, func(a, b Tally) int { return a.count() - b.count() })
	part := func(verdict markup, n int) markup {
		if n == 0 {
			return ""
		}
		return tag(`i class="` + verdict + `" style="height:` + textf("%.1f", 100*float64(n)/float64(tallest.count())) + `%"`)
	}
	step := s.Last.Sub(s.First) / count
	bars := make([]markup, count)
	for i, t := range tallies {
		title := textf("%s: %d allowed, %d asked, %d refused", s.First.Add(time.Duration(i)*step).UTC().Format(time.DateTime), t.Allowed, t.Asked, t.Refused)
		bars[i] = tag(`div title="`+title+`"`, part(audit.Deny, t.Refused), part(audit.Ask, t.Asked), part(audit.Allow, t.Allowed))
	}
	scale := textf("The tallest bar is %s.", termtext.Plural(tallest.count(), "decision"))
	const key = `<span class="key"><i class="allow"></i>allowed<i class="ask"></i>asked<i class="deny"></i>refused</span>`
	return tag(`p class="axis"`, tag("span", scale), key) +
		tag(`div class="bars" role="img" aria-label="Decisions over time"`, bars...) +
		tag(`p class="axis"`, moment(s.First), moment(s.Last))
}

func micros(n int64) markup { return figure(brief(time.Duration(n) * time.Microsecond)) }

func tools(all []*Group) markup {
	headings := []markup{"Server", "Tool or method", "Allowed#", "Asked#", "Refused#", "Ended badly#", "Mean#", "Slowest#"}
	return table(all, "No calls.", headings, func(g *Group) []markup {
		return []markup{
			cell(g.Server), named(g.Name, g.Unverified > 0), number(g.Allowed), number(g.Asked), number(g.Refused),
			number(g.Failed), micros(g.Micros / int64(max(g.Allowed, 1))), micros(g.Slowest),
		}
	})
}

func refusals(all []*Group) markup {
	return table(all, "Nothing was refused.", []markup{"Server", "What", "Rule", "Times#", "Last"}, func(g *Group) []markup {
		return []markup{cell(g.Server), named(g.Name, g.Unverified > 0), cell(g.Rule), number(g.Refused), tag("td", moment(g.Last))}
	})
}

func hosts(all []*Group) markup {
	headings := []markup{"Server", "Host", "Connections#", "Unreachable#", "Refused#", "Sent#", "Received#", "Last"}
	return table(all, "No connection was recorded.", headings, func(g *Group) []markup {
		return []markup{
			cell(g.Server), named(g.Name, g.Unverified > 0), number(g.Allowed), number(g.Failed), number(g.Refused),
			figure(size(g.Sent)), figure(size(g.Received)), tag("td", moment(g.Last)),
		}
	})
}

func sessions(all []SessionRow) markup {
	return table(all, "No sessions.", []markup{"Begun", "Server", "Given", "Allowed#", "Refused#", "Log"}, func(s SessionRow) []markup {
		status := word("b", s.End.Status)
		if s.End.State == audit.Open {
			status = ""
		}
		return []markup{
			tag(`td title="`+text(s.Start.Session)+`"`, moment(s.Start.Time)), named(s.Start.Server, !s.Start.Verified), cell(s.Start.Detail),
			number(s.Calls.Allowed), number(s.Calls.Refused), tag("td", status, " ", text(s.End.Detail)),
		}
	})
}

func activity(rows []Row) markup {
	return table(rows, "Nothing happened.", []markup{"Time", "Server", "What", "Verdict", "Rule", "Outcome", "Duration#", "Note"}, func(r Row) []markup {
		return []markup{
			tag("td", moment(r.Time)), cell(r.Server), named(r.Name(), !r.Verified), tag("td", word("b", r.Verdict)),
			cell(r.Rule), tag("td", word("b", r.Outcome)), micros(r.Micros), cell(r.Note()),
		}
	})
}
