package disguise

import (
	"bytes"
	"slices"
)

// detours joins pieces across messages that have nothing to do with them, such
// as a call to another tool or one that the policy went on to refuse. It follows
// one piece of each message: the longest value that is new.
type detours struct {
	present []byte     // the ends of that piece, as a line
	size    int        // its whole length
	earlier [16][]byte // the ends of the last messages' pieces, newest first
}

// omissions are the choices of earlier messages to pass over, a bit for each:
// none, any one of the last three, the last two or three, and every other one.
var omissions = [...]uint16{0, 0b1, 0b10, 0b100, 0b11, 0b111, 0x5555}

func (d *detours) begin() { d.present, d.size = d.present[:0], 0 }

func (d *detours) consider(piece []byte) {
	if len(piece) > d.size {
		d.present, d.size = appendEnds(d.present[:0], piece), len(piece)
	}
}

// appendText appends the end of the earlier pieces but the omitted ones, or
// nothing if all of those lie too far back to matter.
func (d *detours) appendText(dst []byte, omit uint16) []byte {
	var parts [len(d.earlier)][]byte
	room, omitted := context, false
	for i := 0; i < len(parts) && room > 0 && d.earlier[i] != nil; i++ {
		if piece := d.earlier[i]; omit>>i&1 != 0 {
			omitted = true
		} else {
			parts[i] = piece[max(0, len(piece)-room):]
			room -= len(piece)
		}
	}
	if omit != 0 && !omitted {
		return dst
	}
	for _, part := range slices.Backward(parts[:]) {
		dst = append(dst, part...)
	}
	return dst
}

// appendJoined appends each way in which piece may continue earlier ones.
func (d *detours) appendJoined(dst, piece []byte) []byte {
	for _, omit := range omissions {
		before := len(dst)
		if dst = d.appendText(dst, omit); len(dst) > before {
			dst = append(append(dst, piece[:min(len(piece), context)]...), fence...)
		}
	}
	return dst
}

func (d *detours) sent() {
	if d.size > 0 {
		copy(d.earlier[1:], d.earlier[:])
		d.earlier[0] = bytes.Clone(d.present[max(0, len(d.present)-context):])
	}
}

// forget drops the earlier pieces if they are stale without the present one.
func (d *detours) forget(stale func([]byte) bool) bool {
	if !stale(d.appendJoined(nil, nil)) {
		return false
	}
	clear(d.earlier[:])
	return true
}
