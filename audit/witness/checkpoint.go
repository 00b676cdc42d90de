// Package witness co-signs growing logs, so that not even the holder of the
// signing key can later shorten, remove or rewrite them unseen.
//
// A [Witness] has its own key and folder. For each log it keeps the furthest
// signed line that it has seen, and it moves on only along the chain from
// there. A [Follower] brings it the new lines, directly or through a [Client].
// Nothing here is on the path of a call.
package witness

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"postern/audit"
	"postern/internal/textfile"
)

const version = 1

// Checkpoint is a witness's word that a log reached a signed line.
type Checkpoint struct {
	Version      int `json:"version"`
	audit.Anchor `json:",inline"`
	LastLine     int64           `json:"last_line_bytes"` // the length of the line whose hash is the tip
	Signer       audit.PublicKey `json:"signer"`          // of the log
	Time         time.Time       `json:"time"`            // by the witness's clock, in whole seconds
	Witness      audit.PublicKey `json:"witness"`
	Signature    []byte          `json:"sig"`
}

func (c *Checkpoint) message() []byte {
	return fmt.Appendf(nil, "postern checkpoint 1\n%s\n%s\n%d %d %d %t\n%s\n%d\n",
		c.ID, c.Signer, c.Lines, c.Size, c.LastLine, c.Sealed, c.Tip, c.Time.Unix())
}

func (c *Checkpoint) sign(key *audit.Key, now time.Time) (err error) {
	c.Version, c.Witness, c.Time = version, key.PublicKey(), now.UTC().Truncate(time.Second)
	c.Signature, err = key.Sign(nil, c.message(), crypto.Hash(0))
	return err
}

func (c *Checkpoint) check(witnesses []audit.PublicKey) error {
	switch {
	case c.Version != version:
		return fmt.Errorf("a checkpoint has version %d, and this Postern reads version %d; upgrade it", c.Version, version)
	case !slices.Contains(witnesses, c.Witness):
		return fmt.Errorf("the checkpoint of %s is not by a witness that --witness-key names", c.ID)
	case !audit.ValidID(c.ID) || !ed25519.Verify(c.Witness.Ed25519(), c.message(), c.Signature):
		return fmt.Errorf("the checkpoint of %s was changed: its signature is wrong", c.ID)
	}
	return nil
}

const (
	latestFolder  = "latest" // holds ID.json for each log
	maxCheckpoint = 64 << 10
)

// ReadFolder returns the latest checkpoints in a witness's folder, unchecked.
func ReadFolder(dir string) ([]Checkpoint, error) {
	entries, err := os.ReadDir(filepath.Join(dir, latestFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a witness's folder; give that folder, or the witness's URL, as --witness", dir)
	} else if err != nil {
		return nil, err
	}
	var checkpoints []Checkpoint
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		path := filepath.Join(dir, latestFolder, entry.Name())
		text, err := textfile.Read(path, maxCheckpoint)
		if err != nil {
			return nil, err
		}
		var checkpoint Checkpoint
		if err := json.Unmarshal(text, &checkpoint); err != nil {
			return nil, fmt.Errorf("%s is not a checkpoint: %w", path, err)
		}
		checkpoints = append(checkpoints, checkpoint)
	}
	return checkpoints, nil
}

// Anchors checks that trusted witnesses signed the checkpoints, and returns
// those of the given signers' logs for [audit.Trust].
func Anchors(checkpoints []Checkpoint, witnesses, signers []audit.PublicKey) (audit.Anchors, error) {
	anchors := audit.Anchors{}
	for _, c := range checkpoints {
		if err := c.check(witnesses); err != nil {
			return nil, err
		}
		if slices.Contains(signers, c.Signer) {
			anchors[c.ID] = append(anchors[c.ID], c.Anchor)
		}
	}
	return anchors, nil
}
