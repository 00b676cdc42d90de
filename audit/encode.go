package audit

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/jsonscan"
)

// The types of line.
const (
	TypeHeader   = "header"
	TypeDecision = "decision"
	TypeOutcome  = "outcome"
	TypeEvent    = "event"
	TypeSeal     = "seal"
)

// Limits, in bytes. Longer text is clipped and larger arguments are left out,
// so that no peer can make a line that a reader refuses.
const (
	MaxLine      = 1 << 20
	maxName      = 256
	maxText      = 4096
	maxArguments = 64 << 10
	maxRedacted  = 16 // kinds of secret
)

const (
	timeLayout    = "2006-01-02T15:04:05.000000Z"
	signingDomain = "postern log 1\n"
	prevOpen      = `,"prev":"`
	sigOpen       = `,"sig":"`
	lineEnd       = "}\n"
	prevSize      = len(prevOpen) + 2*sha256.Size + len(`"`)
	sigSize       = len(sigOpen) + 2*ed25519.SignatureSize + len(`"`)
	closingSize   = prevSize + sigSize + len(lineEnd)
)

// draft is JSON text that grows by a member at a time, with no reflection and
// no allocation. Empty members are left out.
type draft []byte

func (d draft) begin(seq uint64, now time.Time, lineType string) draft {
	d = strconv.AppendUint(append(d, `{"seq":`...), seq, 10)
	d = now.UTC().AppendFormat(append(d, `,"time":"`...), timeLayout)
	return append(append(append(d, `","type":"`...), lineType...), '"')
}

func (d draft) member(name string) draft {
	if d[len(d)-1] != '{' {
		d = append(d, ',')
	}
	return append(append(append(d, '"'), name...), `":`...)
}

func (d draft) quote(text string, limit int) draft {
	if len(text) <= limit {
		return jsonscan.AppendQuote(d, text)
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	d = jsonscan.AppendQuote(d, text[:limit])
	return append(d[:len(d)-1], `…"`...)
}

func (d draft) text(name, value string, limit int) draft {
	if value == "" {
		return d
	}
	return d.member(name).quote(value, limit)
}

func (d draft) name(name, value string) draft { return d.text(name, value, maxName) }

func (d draft) list(name string, values []string) draft {
	if len(values) == 0 {
		return d
	}
	d = append(d.member(name), '[')
	for _, value := range values {
		d = append(d.quote(value, maxText), ',')
	}
	return append(d[:len(d)-1], ']')
}

func (d draft) number(name string, value int64) draft {
	if value == 0 {
		return d
	}
	return strconv.AppendInt(d.member(name), value, 10)
}

func (d draft) flag(name string, set bool) draft {
	if !set {
		return d
	}
	return append(d.member(name), "true"...)
}

func (d draft) hex(name string, value []byte) draft {
	return append(hex.AppendEncode(append(d.member(name), '"'), value), '"')
}

func (d draft) open(name string) draft { return append(d.member(name), '{') }

func (d draft) end() draft { return append(d, '}') }

// digest adds the keyed hash of the content whose [contentSum] is given.
func (d draft) digest(secret Hash, seq uint64, sum Hash) draft {
	if sum == (Hash{}) {
		return d
	}
	digest := mac(recordKey(secret, seq), sum[:])
	return d.hex("digest", digest[:])
}

func (d draft) session(s *Session) draft {
	d = d.begin(1, s.Time, TypeHeader).number("version", Version).name("id", s.ID).hex("key", s.Key[:])
	d = d.name("kind", s.Kind).text("server", s.Server, maxText).text("tenant", s.Tenant, maxText)
	d = d.name("tier", s.Tier).list("missing", s.Missing)
	g := s.Grants
	d = d.open("grants").list("read", g.Read).list("write", g.Write).list("hosts", g.Hosts).list("env", g.Env).end()
	d = d.name("policy", s.Policy).name("served", s.Served).text("package", s.Package, maxText)
	if s.After.ID != "" {
		d = d.open("after").name("id", s.After.ID).hex("hash", s.After.Hash[:]).end()
	}
	return d.name("continues", s.Continues).name("shared", s.Shared)
}

func (d draft) decision(e *Decision) draft {
	d = d.name("verdict", e.Verdict).flag("noreply", e.NoReply)
	d = d.name("origin", e.Origin).name("server", e.Server).name("method", e.Method).name("tool", e.Tool).name("rule", e.Rule)
	if s := e.Spend; s != nil {
		d = d.open("spend").name("amount", s.Amount).name("currency", s.Currency).name("payee", s.Payee).end()
	}
	if len(e.Arguments) == 0 {
		return d
	}
	if len(e.Arguments) <= maxArguments && utf8.Valid(e.Arguments) {
		if value := jsontext.Value(slices.Clone(e.Arguments)); value.Compact() == nil {
			return append(d.member("arguments"), value...)
		}
	}
	return d.flag("arguments_omitted", true)
}

func (d draft) outcome(of uint64, e *Outcome) draft {
	d = d.number("of", int64(of)).name("status", e.Status).number("duration_us", max(e.Duration, 0).Microseconds())
	return d.name("rule", e.Rule).list("redacted", e.Redacted[:min(len(e.Redacted), maxRedacted)])
}

func (d draft) event(e *Event) draft {
	d = d.name("kind", e.Kind).name("server", e.Server).name("host", e.Host).number("port", int64(e.Port))
	d = d.name("verdict", e.Verdict).name("rule", e.Rule).number("sent", e.Sent).number("received", e.Received)
	d = d.text("path", e.Path, maxText).text("detail", e.Detail, maxText)
	return d.number("duration_us", e.Duration.Microseconds()).number("count", e.Count)
}

// chain finishes the line that starts at d[start], with a signature if a key
// is given, and returns its hash.
func (d draft) chain(start int, prev Hash, key *Key) (draft, Hash) {
	d = d.hex("prev", prev[:])
	if key != nil {
		message := signedMessage(d[start:])
		d = d.hex("sig", ed25519.Sign(key.private, message[:]))
	}
	d = append(d, lineEnd...)
	return d, sha256.Sum256(d[start:])
}

// signedMessage is what is signed for a line that, up to its signature, is unsigned.
func signedMessage(unsigned []byte) (message [len(signingDomain) + sha256.Size]byte) {
	sum := sha256.Sum256(unsigned)
	copy(message[copy(message[:], signingDomain):], sum[:])
	return message
}
