package wire

import (
	"bytes"

	"postern/internal/jsonscan"
)

// OneLine turns an HTTP body into a frame, in place: the line breaks between its
// tokens become spaces. One inside a string stays, and makes the frame invalid.
func OneLine(body []byte) []byte {
	body = bytes.Trim(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n")
	if bytes.IndexByte(body, '\n') < 0 && bytes.IndexByte(body, '\r') < 0 {
		return body
	}
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '\r', '\n':
			body[i] = ' '
		case '"':
			if i = jsonscan.StringEnd(body, i) - 1; i < 0 {
				return body
			}
		}
	}
	return body
}
