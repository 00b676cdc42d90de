package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const disclosureType = "postern-disclosure"

// Disclosure proves that some content is that of one record. The record's digest is
//
//	HMAC-SHA-256(Key, SHA-256(Content))
//
// and Key, derived from the signing key, the log's id and the line's number,
// tells nothing of any other record's.
type Disclosure struct {
	Type    string `json:"type"`
	Version int    `json:"version"`
	Log     string `json:"log"`
	Line    uint64 `json:"line"`
	Key     Hash   `json:"key"`
	Content string `json:"content"`
}

// ParseDisclosure reads a disclosure's JSON.
func ParseDisclosure(text []byte) (*Disclosure, error) {
	d := new(Disclosure)
	if err := json.Unmarshal(text, d); err != nil || d.Type != disclosureType {
		return nil, errors.New("not a disclosure from 'postern log disclose'")
	}
	if d.Version != Version {
		return nil, fmt.Errorf("the disclosure has version %d, and this Postern reads version %d; upgrade it", d.Version, Version)
	}
	return d, nil
}

// Disclose opens the record of a log that holds content. With line 0 it looks
// for the one that does. Content that is JSON may be spaced differently from
// what was sent; the disclosure has the spelling that matched.
func Disclose(path string, ring Keyring, line uint64, content []byte) (*Disclosure, error) {
	if !utf8.Valid(content) {
		return nil, errors.New("the content is not UTF-8 text, as all arguments and results are")
	}
	spellings := spellingsOf(content)
	sums := make([]Hash, len(spellings))
	for i, spelling := range spellings {
		sums[i] = contentSum(spelling)
	}
	var found *Disclosure
	result, err := ReadFile(path, Trust{Keys: ring.PublicKeys()}, func(log *Result, block Block) error {
		if log.Vouched.Lines == 0 {
			return nil
		}
		secret := ring.Find(log.Session.Key).logSecret(log.Session.ID)
		for l := range block.Lines() {
			if !l.Verified || line != 0 && l.Number != line {
				continue
			}
			key := recordKey(secret, l.Number)
			switch i := slices.IndexFunc(sums, func(sum Hash) bool { return l.holds(key, sum) }); {
			case i < 0:
			case found != nil:
				return fmt.Errorf("lines %d and %d both hold that content; choose one with --line", found.Line, l.Number)
			default:
				found = &Disclosure{disclosureType, Version, log.Session.ID, l.Number, key, string(spellings[i])}
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case result.Fault != nil:
		return nil, fmt.Errorf("%s fails verification at %w", path, result.Fault)
	case found == nil && line != 0:
		return nil, fmt.Errorf("line %d does not hold that content; give the arguments or the result as they were sent, members in the same order", line)
	case found == nil:
		return nil, errors.New("no record holds that content; give the arguments or the result as they were sent, members in the same order")
	}
	return found, nil
}

// spellingsOf returns content as given, and as common JSON encoders space it.
func spellingsOf(content []byte) [][]byte {
	spellings := [][]byte{content, bytes.TrimSpace(content)}
	for _, spaced := range []bool{false, true} {
		value := jsontext.Value(bytes.Clone(content))
		if value.Compact(jsontext.SpaceAfterColon(spaced), jsontext.SpaceAfterComma(spaced)) == nil {
			spellings = append(spellings, value)
		}
	}
	return spellings
}

// holds reports whether the line's digest, which is the last of its type's
// members, is that of the content with this sum.
func (l Line) holds(key, sum Hash) bool {
	const open = `,"digest":"`
	f, _ := parseFrame(l.Text)
	_, digest, ok := cutLast(f.members, open, len(open)+2*len(sum)+len(`"`))
	want := mac(key, sum[:])
	return ok && isHexOf(digest, want[:])
}

// Disclosed is what a disclosure was shown to belong to.
type Disclosed struct {
	Content  string  `json:"content"`
	Decision Record  `json:"decision"`
	Outcome  *Record `json:"outcome,omitzero"` // set if the content is a result
}

// Check proves the disclosure against a log. It needs only public keys.
func (d *Disclosure) Check(path string, trust Trust) (*Disclosed, error) {
	line, err := d.verifiedLine(path, trust, d.Line)
	if err != nil {
		return nil, err
	}
	if !line.holds(d.Key, contentSum([]byte(d.Content))) {
		return nil, fmt.Errorf("line %d does not hold the disclosed content", d.Line)
	}
	record, err := line.Record()
	if err != nil || record.Type != TypeOutcome {
		return &Disclosed{Content: d.Content, Decision: record}, err
	}
	if line, err = d.verifiedLine(path, trust, record.Of); err != nil {
		return nil, err
	}
	decision, err := line.Record()
	return &Disclosed{d.Content, decision, &record}, err
}

func (d *Disclosure) verifiedLine(path string, trust Trust, number uint64) (found Line, err error) {
	result, err := ReadFile(path, trust, func(_ *Result, block Block) error {
		for line := range block.Lines() {
			if line.Number == number {
				found = Line{number, bytes.Clone(line.Text), line.Verified}
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return found, err
	case result.Session != nil && result.Session.ID != d.Log:
		return found, fmt.Errorf("the disclosure is for another log, %s", d.Log)
	case !found.Verified:
		return found, fmt.Errorf("no signature vouches for line %d", number)
	}
	return found, nil
}
