package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"postern/audit"
	"postern/audit/report"
)

func addFilterFlags(cmd *cobra.Command) *report.Filter {
	f, flags := new(report.Filter), cmd.Flags()
	flags.StringArrayVar(&f.Session, "session", nil, "only the session whose id matches `GLOB`")
	flags.StringArrayVar(&f.Server, "server", nil, "only this server, a `GLOB`")
	flags.StringArrayVar(&f.Tenant, "tenant", nil, "only this tenant of the gateway, a `GLOB`")
	flags.StringArrayVar(&f.Tool, "tool", nil, "only this tool, a `GLOB`")
	flags.StringArrayVar(&f.Method, "method", nil, "only this method, a `GLOB`")
	flags.StringArrayVar(&f.Rule, "rule", nil, "only what this rule decided, a `GLOB`")
	addChoiceFlag(cmd, &f.Verdict, "verdict", audit.Allow, audit.Ask, audit.Deny)
	addChoiceFlag(cmd, &f.Outcome, "outcome", audit.StatusOK, audit.StatusError, audit.StatusToolError,
		audit.StatusCancelled, audit.StatusLost, audit.StatusUnsent, report.Pending)
	addPeriodFlags(cmd, &f.Since, &f.Until)
	flags.DurationVar(&f.Slower, "slower", 0, "only calls that took at least this `TIME`, such as 500ms")
	flags.DurationVar(&f.Faster, "faster", 0, "only calls that took less than this `TIME`")
	flags.BoolVar(&f.Unverified, "unverified", false, "only what no signature vouches for")
	return f
}

// addChoiceFlag refuses a misspelt value, which would otherwise read as "nothing happened".
func addChoiceFlag(cmd *cobra.Command, into *[]string, name string, choices ...string) {
	all := strings.Join(choices, ", ")
	cmd.Flags().Func(name, "only this `"+strings.ToUpper(name)+"`: "+all, func(values string) error {
		for value := range strings.SplitSeq(strings.ToLower(values), ",") {
			if !slices.Contains(choices, value) {
				return errors.New("want one of " + all)
			}
			*into = append(*into, value)
		}
		return nil
	})
}

func addPeriodFlags(cmd *cobra.Command, since, until *time.Time) {
	cmd.Flags().Func("since", "only from `TIME` on: 2027-01-31, '2027-01-31 14:05', or 90m or 7d ago", func(text string) (err error) {
		*since, _, err = parseMoment(text, time.Now())
		return err
	})
	cmd.Flags().Func("until", "only up to `TIME`; a day or a minute is included whole", func(text string) (err error) {
		_, *until, err = parseMoment(text, time.Now())
		return err
	})
}

// parseMoment returns the stretch of time that text names, in the local zone
// unless it has its own.
func parseMoment(text string, now time.Time) (start, end time.Time, err error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			start = now.AddDate(0, 0, -int(n))
			return start, start, nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), now.Add(-ago), nil
	}
	if start, err = time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return start, start.AddDate(0, 0, 1), nil
	}
	for _, form := range []struct {
		layout string
		length time.Duration
	}{{"2006-01-02T15:04", time.Minute}, {"2006-01-02T15:04:05", time.Second}, {time.RFC3339, time.Second}} {
		if start, err = time.ParseInLocation(form.layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			if start.Nanosecond() != 0 {
				return start, start.Add(time.Microsecond), nil
			}
			return start, start.Add(form.length), nil
		}
	}
	return start, end, errors.New("want a time such as 2027-01-31, '2027-01-31 14:05', 90m or 7d")
}
