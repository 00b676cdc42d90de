package lock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Risk says how closely a change should be read. It never decides a call.
type Risk uint8

const (
	None Risk = iota
	Low
	Medium
	High
)

func (r Risk) String() string { return [...]string{"none", "low", "medium", "high"}[r] }

func (r Risk) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func assess(c Change) (Risk, string) {
	if c.Kind == Removed || string(c.New) == noInstructions {
		return Low, "the server no longer offers it"
	}
	switch finding := newFinding(c.Old, c.New); {
	case finding != "":
		return High, finding
	case c.Subject == Instructions:
		return Medium, "the model reads this text as orders"
	case c.Kind == Added:
		return Medium, "the model gets a new tool and reads its description"
	}
	return assessFields(members(c.Old), members(c.New))
}

func assessFields(before, after map[string]jsontext.Value) (Risk, string) {
	changed := changedKeys(before, after)
	was, now := members(before["annotations"]), members(after["annotations"])
	known := members(members(before["inputSchema"])["properties"])
	added := slices.DeleteFunc(changedKeys(known, members(members(after["inputSchema"])["properties"])),
		func(name string) bool { return known[name] != nil })
	switch {
	case string(was["readOnlyHint"]) == "true" && string(now["readOnlyHint"]) != "true":
		return High, "it no longer says that it only reads"
	case string(was["destructiveHint"]) == "false" && string(now["destructiveHint"]) != "false":
		return High, "it may now destroy data"
	case len(added) > 0:
		return Medium, fmt.Sprintf("it takes new arguments (%s), by which more data can leave", list(added))
	case slices.ContainsFunc(changed, func(key string) bool { return key != "title" && key != "icons" }):
		return Medium, fmt.Sprintf("the model or the client acts on its %s", list(changed))
	}
	return Low, fmt.Sprintf("the client only displays its %s", list(changed))
}

// members returns nil for anything but an object.
func members(value jsontext.Value) (object map[string]jsontext.Value) {
	_ = json.Unmarshal(value, &object, lenient())
	return object
}

func changedKeys(before, after map[string]jsontext.Value) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return same(before[key], after[key]) })
}

func list(names []string) string { return clip(strings.Join(names, ", ")) }
