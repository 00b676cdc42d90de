package packages

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"postern/internal/environ"
	"postern/internal/textfile"
)

// uvFile is what a fetch takes from uv.toml: where packages come from, and
// which to choose.
type uvFile struct {
	IndexURL      string    `toml:"index-url,omitempty"`
	ExtraIndexURL []string  `toml:"extra-index-url,omitempty"`
	FindLinks     []string  `toml:"find-links,omitempty"`
	NoIndex       bool      `toml:"no-index,omitempty"`
	IndexStrategy string    `toml:"index-strategy,omitempty"`
	InsecureHosts []string  `toml:"allow-insecure-host,omitempty"`
	NativeTLS     bool      `toml:"native-tls,omitempty"`
	SystemCerts   bool      `toml:"system-certs,omitempty"`
	NoBuild       bool      `toml:"no-build,omitempty"`
	Prerelease    string    `toml:"prerelease,omitempty"`
	Resolution    string    `toml:"resolution,omitempty"`
	ExcludeNewer  string    `toml:"exclude-newer,omitempty"`
	Index         []uvIndex `toml:"index,omitempty"`
}

type uvIndex struct {
	Name         string `toml:"name,omitempty"`
	URL          string `toml:"url"`
	Format       string `toml:"format,omitempty"`
	Authenticate string `toml:"authenticate,omitempty"`
	Default      bool   `toml:"default,omitempty"`
	Explicit     bool   `toml:"explicit,omitempty"`
}

// uvSettings are the user's. As with uvx itself, a project's have no say.
type uvSettings struct {
	file           uvFile
	env, options   []string
	netrc          string // its path
	hasCredentials bool
}

func readUVSettings(r *Request, env []string) (*uvSettings, error) {
	home := environ.Get(env, "HOME")
	s := &uvSettings{netrc: cmp.Or(environ.Get(env, "NETRC"), filepath.Join(home, ".netrc"))}
	s.env = environ.Select(env, func(name string) bool {
		return strings.HasPrefix(name, "UV_INDEX") || slices.Contains([]string{
			"UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_INSECURE_HOST", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS",
			"UV_EXCLUDE_NEWER", "UV_PRERELEASE", "UV_RESOLUTION", "UV_HTTP_TIMEOUT", "UV_HTTP_RETRIES",
		}, name)
	})
	paths := []string{"/etc/uv/uv.toml", "/etc/xdg/uv/uv.toml", filepath.Join(cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "uv", "uv.toml")}
	if slices.Contains(r.options, "--no-config") || slices.Contains([]string{"1", "true"}, environ.Get(env, "UV_NO_CONFIG")) {
		paths = nil
	}
	named := environ.Get(env, "UV_CONFIG_FILE")
	for _, option := range r.options {
		if path, ok := strings.CutPrefix(option, "--config-file="); ok {
			named = path
		} else if option != "--no-config" {
			s.options = append(s.options, option)
		}
	}
	if named != "" {
		paths = []string{named}
	}
	for _, path := range paths {
		text, err := textfile.Read(path, maxSettingsSize)
		if errors.Is(err, fs.ErrNotExist) && named == "" {
			continue
		}
		earlier := s.file.Index
		if s.file.Index = nil; err == nil {
			err = toml.Unmarshal(text, &s.file)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read uv's settings in %s: %w", path, err)
		}
		s.file.Index = append(s.file.Index, earlier...)
	}
	return s, nil
}

// addresses lists every index and local file that the settings name, and
// reports whether one of them takes the place of PyPI.
func (s *uvSettings) addresses() (addresses []string, replaced bool) {
	addresses = slices.Concat([]string{s.file.IndexURL}, s.file.ExtraIndexURL, s.file.FindLinks)
	replaced = s.file.IndexURL != "" || s.file.NoIndex
	for _, index := range s.file.Index {
		addresses, replaced = append(addresses, index.URL), replaced || index.Default
	}
	for _, setting := range slices.Concat(s.env, s.options) {
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "--no-index":
			replaced = true
		case "UV_DEFAULT_INDEX", "UV_INDEX_URL", "--default-index", "--index-url":
			addresses, replaced = append(addresses, value), replaced || value != ""
		case "UV_INDEX", "UV_EXTRA_INDEX_URL", "--index", "--extra-index-url":
			addresses = append(addresses, strings.Fields(value)...)
		case "UV_FIND_LINKS":
			addresses = append(addresses, strings.Split(value, ",")...)
		default:
			if slices.Contains(uvPathOptions(), name) {
				addresses = append(addresses, value)
			}
		}
	}
	for i, address := range addresses {
		if name, rest, named := strings.Cut(address, "="); named && !strings.Contains(name, "/") {
			addresses[i] = rest // NAME=URL
		}
	}
	return addresses, replaced
}

// applyTo gives p the hosts and files that the settings name, and returns a
// step that has the settings.
func (s *uvSettings) applyTo(p *plan) (step, error) {
	addresses, replaced := s.addresses()
	if !replaced {
		addresses = append(addresses, "https://pypi.org/simple")
	}
	netrc, err := textfile.Read(s.netrc, maxSettingsSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return step{}, err
	}
	var logins []byte
	for _, address := range addresses {
		p.reach(address)
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			logins = append(logins, netrcEntry(string(netrc), parsed.Hostname())...)
			s.hasCredentials = s.hasCredentials || parsed.User != nil
		}
	}
	s.hasCredentials = s.hasCredentials || len(logins) > 0 ||
		len(environ.Select(s.env, func(name string) bool {
			return strings.HasSuffix(name, "_PASSWORD") || strings.HasSuffix(name, "_USERNAME")
		})) > 0
	file, err := toml.Marshal(s.file)
	return step{env: s.env, files: map[string][]byte{"UV_CONFIG_FILE": file, "NETRC": logins}}, err
}

// netrcEntry returns the entry of one machine, so that the others stay out of the fetch.
func netrcEntry(netrc, host string) (entry string) {
	var key string // that waits for its value
	for line := range strings.Lines(netrc) {
		for line = strings.TrimSpace(line); line != "" && (key != "" || line[0] != '#'); {
			word, err := strconv.QuotedPrefix(line)
			if err != nil || line[0] != '"' {
				word = line[:strings.IndexFunc(line+" ", unicode.IsSpace)]
			}
			switch line = strings.TrimSpace(line[len(word):]); {
			case key == "" && entry != "" && (word == "machine" || word == "default"):
				return entry
			case key == "" && slices.Contains([]string{"machine", "login", "password", "account"}, word):
				key = word
				continue
			case key == "machine" && strings.EqualFold(word, host):
				entry = "machine " + host + "\n"
			case entry != "" && (key == "login" || key == "password"):
				entry += key + " " + word + "\n"
			}
			key = ""
		}
	}
	return entry
}
