package policy

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"postern/internal/jsonscan"
)

// Setting is one value of a policy, or one element of a list, and its origin.
type Setting struct {
	Key     string         `json:"key"`
	Value   jsontext.Value `json:"value"`
	Source  string         `json:"source"`
	Line    int            `json:"line,omitzero"`
	Ignored bool           `json:"ignored,omitzero"` // it would loosen, and its file is not trusted
}

// defaults lists the settings that have one value, which a later layer replaces.
func defaults() []Setting {
	var settings []Setting
	for _, s := range [][2]string{
		{"network.unknown", `"allow"`}, {"limits.per_minute", "null"}, {"limits.per_day", "null"},
		{"on_ask", `"prompt"`}, {"approval_timeout", "120"}, {"fail_mode", `"ask"`},
		{"lock.on_new", `"hold"`}, {"redact_output", "true"}, {"receipts.include_args", "false"},
	} {
		settings = append(settings, Setting{Key: s[0], Value: jsontext.Value(s[1]), Source: "default"})
	}
	return settings
}

// Settings returns the merged policy: first the lists, layer by layer, and then
// each single value as the last layer to set it left it.
func (p *Policy) Settings() []Setting {
	var lists []Setting
	singles := defaults()
	for _, l := range p.layers {
		for _, s := range l.describe() {
			if i := slices.IndexFunc(singles, func(single Setting) bool { return single.Key == s.Key }); i >= 0 && !s.Ignored {
				singles[i] = s
			} else {
				lists = append(lists, s)
			}
		}
	}
	return append(lists, singles...)
}

func (l *layer) describe() []Setting {
	settings := make([]Setting, len(l.settings))
	line, counted := 1, 0
	for i, s := range l.settings {
		settings[i] = Setting{Key: s.key, Value: compact(l.text[s.start:s.end]), Source: l.path}
		if l.path != commandLine {
			line += lineAt(l.text[counted:], s.start-counted) - 1
			settings[i].Line, counted = line, s.start
		}
	}
	for _, i := range l.ignored {
		settings[i].Ignored = true
	}
	return settings
}

// compact drops the comments and spacing of a value that parsed before.
func compact(value []byte) []byte {
	out, err := hujson.Minimize(slices.Clone(value))
	if err != nil { // a comment that only editors accept, such as one ended by a lone CR
		return jsonscan.AppendQuote(nil, value)
	}
	return out
}
