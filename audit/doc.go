// Package audit writes and verifies Postern's signed logs.
//
// A log is a file of JSON objects, one a line, each ended by a line feed:
//
//	{"seq":N,"time":"…","type":"…", fields of that type ,"prev":"HASH","sig":"SIGNATURE"}
//
// seq is the line's number, from 1. prev is the SHA-256 of the line before,
// line feed included, and zero in the first line. sig is present on the last
// line of every write: the Ed25519 signature of "postern log 1\n" followed by
// the SHA-256 of the line's bytes before `,"sig"`. Both are lower-case hex.
// These five members stand exactly there, with no white space.
//
// One good signature vouches for every byte before it, earlier signatures
// included, so a verifier hashes every line and checks only the last signature.
//
// The first line is a header and the last a seal; both are signed. Between them
// stand decisions, outcomes and events. Arguments and results appear as keyed
// hashes, each under a key of its own: see [Disclosure].
//
// docs/log-format.md is the full specification.
package audit

// Version is the version of the log format.
const Version = 1
