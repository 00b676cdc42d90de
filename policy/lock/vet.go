package lock

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
	"postern/policy/scan"
)

// scanned returns the high findings in a tool's definition, or in instructions.
func scanned(value jsontext.Value) []scan.Finding {
	switch {
	case value == nil:
		return nil
	case value.Kind() == '"':
		// Instructions come before the list of tools, so the server's own cannot be told from others.
		return slices.DeleteFunc(scan.HighInInstructions(string(jsonscan.Text(value, nil))), func(f scan.Finding) bool { return f.Rule == scan.RuleOtherTool })
	}
	return scan.HighInTool(value)
}

// newFinding describes a high finding that after has and before lacks, or returns "".
func newFinding(before, after jsontext.Value) string {
	findings := scanned(after)
	if len(findings) == 0 {
		return ""
	}
	known := scanned(before)
	for _, f := range findings {
		if !slices.Contains(known, f) {
			return f.Message + " (" + f.Rule + ")"
		}
	}
	return ""
}
