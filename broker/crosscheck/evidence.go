package crosscheck

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"postern/broker/crosscheck/report"
	"postern/internal/textfile"
	"postern/policy/secrets"
)

// Limits on evidence, in bytes.
const (
	DefaultLimit = 1 << 20
	MaxLimit     = 64 << 20
	// overread is read past the limit, so that a cut never leaves half of a
	// secret where the scanner cannot recognise it.
	overread = 64 << 10
)

// Input is one piece of evidence.
type Input struct {
	Name string
	// Open may block, as a named pipe does; the check's timeout covers that.
	Open func() (io.ReadCloser, error)
}

// Stream is evidence that is already open.
func Stream(name string, r io.Reader) Input {
	return Input{name, func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}

// File is evidence in a file.
func File(path string) Input {
	return Input{path, func() (io.ReadCloser, error) { return os.Open(path) }}
}

// document is evidence as it is sent. Its lines have the numbers that they had in the file.
type document struct {
	report.Source
	text []byte
}

// gather reads, redacts and, if allowed, cuts the evidence to limit bytes in all.
func gather(inputs []Input, limit int, truncate bool, scanner *secrets.Scanner) ([]document, *report.Failure) {
	var documents []document
	room := limit
	for _, input := range inputs {
		reader, err := input.Open()
		if err != nil {
			return nil, report.Failf(report.InvalidInput, "%v", err)
		}
		text, err := io.ReadAll(io.LimitReader(reader, int64(room+overread)))
		reader.Close()
		size, over := len(text), len(text) > room
		if err == nil {
			text, err = textfile.Decode(text)
		}
		switch {
		case err != nil:
			return nil, report.Failf(report.InvalidInput, "cannot read %s: %v", input.Name, err)
		case over && !truncate:
			return nil, report.Failf(report.InvalidInput, "the evidence is larger than the limit of %d bytes; send less, raise --max-bytes, or cut it with --truncate", limit)
		case bytes.IndexByte(text, 0) >= 0:
			return nil, report.Failf(report.InvalidInput, "%s is not text", input.Name)
		}
		text, rules := scanner.RedactFile(withoutColour(text))
		if size == room+overread { // its last line may end in the middle of a secret
			text = text[:max(len(text)-overread/4, bytes.LastIndexByte(text, '\n')+1)]
		}
		if over {
			text = text[:min(len(text), room)]
		}
		if !utf8.Valid(text) { // a diff of a file in an older encoding
			text = bytes.ToValidUTF8(text, []byte("?"))
		}
		name, _ := scanner.RedactText([]byte(input.Name))
		documents = append(documents, document{report.Source{
			File: string(name), Bytes: size, Sent: len(text), SHA256: fmt.Sprintf("%x", sha256.Sum256(text)), Truncated: over, Redacted: rules,
		}, text})
		room = max(0, room-size)
	}
	return documents, nil
}

// withoutColour drops a terminal's colour codes, as of git diff --color or
// grep --color, since no checker quotes them.
func withoutColour(text []byte) []byte {
	if bytes.IndexByte(text, '\x1b') < 0 {
		return text
	}
	return regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`).ReplaceAll(text, nil)
}
