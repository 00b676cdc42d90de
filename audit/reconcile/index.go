package reconcile

import (
	"slices"
	"strings"
)

// A naming says under which names a payment is filed. The empty name fits any charge.
type naming func(payee string) []string

const (
	// A name shorter than this must be a whole word of the charge.
	shortestPrefix = 4
	longestName    = 24 // bytes; statements cut names about there
	mostWords      = 32 // of a charge's description
)

func clipName(name string) string { return name[:min(len(name), longestName)] }

func wholeName(payee string) []string {
	if name := strings.Join(nameWords(payee), ""); name != "" {
		// German banks write Müller as MUELLER.
		spelledOut := strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue").Replace(strings.ToLower(payee))
		return slices.Compact([]string{clipName(name), clipName(strings.Join(nameWords(spelledOut), "")), clipName(squash(payee))})
	}
	return nil
}

func firstWord(payee string) []string {
	const shortest = 3
	if all := nameWords(payee); len(all) > 1 && len(all[0]) >= shortest {
		return []string{clipName(all[0])}
	}
	return nil
}

func noName(payee string) []string {
	if squash(payee) == "" {
		return []string{""}
	}
	return nil
}

func anyName(string) []string { return []string{""} }

// namesIn returns every name that a charge's description can stand for: what
// starts at one of its words, read without the spaces.
func namesIn(description string) []string {
	all := words(description)
	all = all[:min(len(all), mostWords)]
	names := []string{""}
	for i := range all {
		name := ""
		for _, word := range all[i:] {
			start := len(name)
			name = clipName(name + word)
			for end := start + 1; end <= len(name); end++ {
				if end >= shortestPrefix || end == len(name) {
					names = append(names, name[:end])
				}
			}
		}
	}
	return names
}

// index finds the payments that a charge may settle, without a look at the others.
type index map[indexKey][]*Payment

type indexKey struct{ amount, currency, name string }

// anyCurrency is what a charge without a currency looks under.
const anyCurrency = "*"

// add files a payment. Payments must be added in order of time.
func (x index) add(p *Payment, names []string) {
	currencies := []string{p.Currency, anyCurrency}
	if isDollar(p.Currency) {
		currencies = append(currencies, anyDollar)
	} else if p.Currency == anyDollar {
		currencies = append(currencies, "USD")
	}
	for _, name := range names {
		for _, currency := range currencies {
			key := indexKey{p.Amount.String(), currency, name}
			x[key] = append(x[key], p)
		}
	}
}

// earliest returns the first payment that fits a charge and is not spent.
// Charges must come in order of date, since spent payments are dropped for good.
func (x index) earliest(e *Entry, names []string, spent func(*Payment) bool) (best *Payment) {
	currencies := []string{e.Currency, ""}
	if e.Currency == "" {
		currencies = []string{anyCurrency}
	}
	amount := e.Amount.String()
	for _, name := range names {
		for _, currency := range currencies {
			key := indexKey{amount, currency, name}
			queue, ok := x[key]
			if !ok {
				continue
			}
			first := slices.IndexFunc(queue, func(p *Payment) bool { return !spent(p) })
			if first < 0 {
				delete(x, key)
			} else if x[key] = queue[first:]; best == nil || queue[first].Time.Before(best.Time) {
				best = queue[first]
			}
		}
	}
	return best
}
