package crosscheck

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/broker/crosscheck/report"
)

const maxFindings = 200

// readAnswer checks a model's reply, and finds each of its quotes.
func readAnswer(mode Mode, reply string, quotes *quoteIndex) (outcome report.Outcome, _ *report.Failure) {
	var answer struct {
		Verdict  string  `json:"verdict"`
		Summary  *string `json:"summary"`
		Findings []struct {
			Message string `json:"message"`
			Quote   string `json:"quote"`
		} `json:"findings"`
	}
	reply = strings.TrimSpace(strings.TrimPrefix(reply, "\ufeff"))
	object := unfenced(reply)
	// Prose answers a question too, unless it wraps quotes that would go unchecked.
	if mode == Ask && reply != "" && !strings.HasPrefix(object, "{") && !strings.Contains(reply, `"quote":`) {
		answer.Summary = &reply
	} else if err := json.Unmarshal([]byte(object), &answer, jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true)); err != nil || answer.Summary == nil {
		return outcome, report.Failf(report.InvalidAnswer, "the answer is not the JSON object that was asked for: %s", cmp.Or(reply, "it is empty"))
	}
	if outcome.Set(report.Answered); mode == Verify {
		if outcome.Set(report.Status(strings.ToLower(answer.Verdict))); outcome.Verdict == nil {
			return report.Outcome{}, report.Failf(report.InvalidAnswer, "the verdict %q is not confirmed, refuted or unclear", answer.Verdict)
		}
	}
	if len(answer.Findings) > maxFindings {
		return report.Outcome{}, report.Failf(report.InvalidAnswer, "the answer has more than %d findings", maxFindings)
	}
	if outcome.Summary = *answer.Summary; mode == Ask && strings.TrimSpace(outcome.Summary) == "" && len(answer.Findings) == 0 {
		return report.Outcome{}, report.Failf(report.InvalidAnswer, "the answer is empty")
	}
	for _, f := range answer.Findings {
		finding := report.Finding{Message: f.Message, Quote: f.Quote}
		if strings.TrimSpace(f.Quote) != "" && !quotes.locate(&finding) {
			return report.Outcome{}, report.Failf(report.InvalidAnswer, "the answer has a quote that is not in the evidence: %s", f.Quote)
		}
		outcome.Findings = append(outcome.Findings, finding)
	}
	quotes.placeInPatches(outcome.Findings)
	return outcome, nil
}

// unfenced opens a reply that is one Markdown code block. An object inside
// prose is not dug out, since it may be one that the evidence planted.
func unfenced(reply string) string {
	if inner, ok := strings.CutPrefix(reply, "```"); ok {
		return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(inner, "json"), "JSON"), "```"))
	}
	return reply
}
