package packages

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"

	"postern/internal/atomicfile"
)

const manifestVersion = 1

// manifest describes the copy in a server's home. It is kept where the server
// cannot reach it, and is all that a start relies on: what is shown to the
// sandbox never depends on a file that the server could have written.
type manifest struct {
	Version int    `json:"version"`
	Request string `json:"request"` // digest of what the command line asked for
	Runtime string `json:"runtime"`
	resolved
}

// readManifest returns the zero manifest if there is none.
func readManifest(path string) (manifest, error) {
	var m manifest
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	switch {
	case m.Version > manifestVersion:
		return m, fmt.Errorf("%s has format version %d, and this Postern knows only %d; upgrade Postern", path, m.Version, manifestVersion)
	case err == nil && m.Version != manifestVersion:
		err = errors.New("it has no version")
	}
	if err != nil {
		return m, fmt.Errorf("cannot read %s: %w; remove it to fetch the package anew", path, err)
	}
	return m, nil
}

func (m manifest) write(path string) error {
	m.Version = manifestVersion
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return atomicfile.Replace(path, append(text, '\n'), 0o600)
}

// suspend stores m with no command, for while the copy is being replaced. If
// that is cut short the next start fetches m's version again, so no version
// runs under the name of another.
func (m manifest) suspend(path string) error {
	m.Command = ""
	return m.write(path)
}
