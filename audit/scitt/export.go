package scitt

import (
	"fmt"
	"os"
	"path/filepath"

	"postern/audit"
)

// Extension ends the name of a statement's file.
const Extension = ".cose"

// Exporter writes the records of logs as statements.
type Exporter struct {
	Dir       string
	Issuer    string
	Key       *audit.Key
	Algorithm Algorithm
	Trust     audit.Trust
}

// Exported counts what [Exporter.Export] did.
type Exported struct {
	Statements uint64 `json:"statements"`
	// Skipped counts the lines of a late-sealed log that its session never
	// signed. A statement stands alone, and could not say that.
	Skipped uint64 `json:"skipped,omitzero"`
}

// Export writes ID-LINE.cose for each record of a log. The subject is the log's
// id and the payload is the record's exact line, so the chain can be checked
// from the statements. A log that is not verified gives no file at all.
func (e *Exporter) Export(path string) (done Exported, err error) {
	verified, err := audit.VerifyFile(path, e.Trust)
	if err != nil {
		return done, err
	}
	if verified.Status != audit.Verified {
		return done, fmt.Errorf("only a verified log is exported, and %s is %s: %s", path, verified.Status, verified.Summary())
	}
	if err := os.MkdirAll(e.Dir, 0o700); err != nil {
		return done, err
	}
	again, err := audit.ReadFile(path, e.Trust, func(log *audit.Result, block audit.Block) error {
		for line := range block.Lines() {
			if !line.Verified {
				done.Skipped++
			} else if err := e.write(log.Session.ID, line); err != nil {
				return err
			} else {
				done.Statements++
			}
		}
		return nil
	})
	if err == nil && (again.Status != audit.Verified || again.Tip != verified.Tip) {
		err = fmt.Errorf("%s changed while it was exported", path)
	}
	return done, err
}

func (e *Exporter) write(id string, line audit.Line) error {
	record, err := line.Record()
	if err != nil {
		return fmt.Errorf("line %d: %w", line.Number, err)
	}
	data, err := Sign(Statement{Issuer: e.Issuer, Subject: id, Issued: record.Time, Payload: line.Text}, e.Key, e.Algorithm)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(e.Dir, fmt.Sprintf("%s-%08d%s", id, line.Number, Extension)), data, 0o600)
}
