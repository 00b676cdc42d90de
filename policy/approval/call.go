package approval

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/internal/termtext"
)

// Call is what a person is asked about. An approval covers all of it, byte for
// byte, but for the rule and the reason.
type Call struct {
	Tenant    string `json:"tenant,omitempty"`
	Server    string `json:"server,omitempty"`
	Method    string `json:"method,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Dir       string `json:"dir,omitempty"`
	Arguments []byte `json:"arguments"` // base64 in the file, which keeps the exact bytes
	Rule      string `json:"rule"`
	Reason    string `json:"reason"`
}

// Request is a call in the queue.
type Request struct {
	Call
	ID             string
	Held           bool // the caller is still waiting; otherwise it must try again
	Asked, Expires time.Time
}

const formatVersion = 1

// record is the content of a request's file.
type record struct {
	Version int       `json:"version"`
	Asked   time.Time `json:"asked"`
	Call    Call      `json:"call"`
}

func (c Call) digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "postern approval %d\n%q %q %q %q %q\n", formatVersion, c.Tenant, c.Server, c.Method, c.Tool, c.Dir)
	sum.Write(c.Arguments)
	return hex.EncodeToString(sum.Sum(nil))
}

func (q Queue) read(e entry) (Request, error) {
	data, err := os.ReadFile(q.path(e))
	if err != nil {
		return Request{}, err
	}
	var r record
	if err := json.Unmarshal(data, &r); err != nil || r.Version != formatVersion {
		return Request{}, fmt.Errorf("%s is damaged or from a newer Postern; remove it", q.path(e))
	}
	return Request{r.Call, e.id, e.call == heldCall, r.Asked, e.expires}, nil
}

// Title names the tool and its server, safe for a terminal.
func (c Call) Title() string {
	const longest = 128
	title := termtext.Clip(c.Tool, longest)
	if c.Tool == "" {
		title = termtext.Clip(c.Method, longest)
	}
	if c.Server != "" {
		title += " on " + termtext.Clip(c.Server, longest)
	}
	return title
}

const maxIndentedValues = 200

// ShowArguments returns all the arguments as indented JSON that is safe for a
// terminal. Needless escapes are undone, so that they cannot hide a word.
func (c Call) ShowArguments() string {
	value := jsontext.Value(c.Arguments).Clone()
	if len(value) == 0 {
		return "{}"
	}
	options := []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
	// Indenting deep or huge values would bury what matters under blank space.
	if bytes.Count(value, []byte(","))+bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= maxIndentedValues {
		options = append(options, jsontext.WithIndent("  "))
	}
	if value.Format(options...) != nil {
		return termtext.Line(string(c.Arguments))
	}
	return strings.TrimSpace(string(termtext.JSON(value)))
}
