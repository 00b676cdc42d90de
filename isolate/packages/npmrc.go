package packages

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"postern/internal/environ"
	"postern/internal/textfile"
	"postern/internal/userpath"
)

const maxSettingsSize = 1 << 20

// npmSettings are the user's, by key. Only a key that ends in [] has several values.
type npmSettings map[string][]string

// npmSetting reports whether a key says where packages come from, or which to
// choose. Others, such as one that names a program to run, do not reach a fetch.
func npmSetting(key string) bool {
	return strings.HasSuffix(key, ":registry") || npmCredential(key) || slices.Contains([]string{
		"registry", "replace-registry-host", "proxy", "https-proxy", "noproxy", "ca", "ca[]", "cafile", "strict-ssl",
		"before", "min-release-age", "ignore-scripts", "allow-git", "legacy-peer-deps", "force", "engine-strict", "nodedir",
		"fetch-retries", "fetch-timeout", "maxsockets",
	}, key)
}

func npmCredential(key string) bool { return strings.HasPrefix(key, "//") }

// readNPMSettings layers npm's global file, the user's file, the environment
// and the command line. A project's .npmrc is left out: a repository must not
// choose where a server's code comes from.
func readNPMSettings(r *Request, env []string, node string) (npmSettings, error) {
	given := npmSettings{}
	for _, entry := range env {
		const prefix = "npm_config_"
		if key, value, _ := strings.Cut(entry, "="); strings.HasPrefix(strings.ToLower(key), prefix) && value != "" {
			if key = key[len(prefix):]; !npmCredential(key) {
				key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
			}
			given[key] = []string{value}
		}
	}
	for _, option := range r.options {
		key, value, _ := strings.Cut(option, "=")
		given[key] = []string{value}
	}
	user, err := readNPMRC(cmp.Or(given.get("userconfig"), filepath.Join(environ.Get(env, "HOME"), ".npmrc")), r.Dir, env)
	if err != nil {
		return nil, err
	}
	maps.Copy(user, given)
	if target, err := filepath.EvalSymlinks(node); err == nil {
		node = target
	}
	prefix := cmp.Or(user.get("prefix"), filepath.Dir(filepath.Dir(node)))
	settings := npmSettings{}
	for _, path := range []string{"/etc/npmrc", cmp.Or(user.get("globalconfig"), filepath.Join(prefix, "etc", "npmrc"))} {
		global, err := readNPMRC(path, r.Dir, env)
		if err != nil {
			return nil, err
		}
		maps.Copy(settings, global)
	}
	maps.Copy(settings, user)
	maps.DeleteFunc(settings, func(key string, _ []string) bool { return !npmSetting(key) })
	return settings, nil
}

func readNPMRC(path, dir string, env []string) (npmSettings, error) {
	path, err := userpath.Expand(path, dir)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Read(path, maxSettingsSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read npm's settings: %w", err)
	}
	return parseNPMRC(string(text), env), nil
}

// parseNPMRC reads the INI dialect of npm, in which ${NAME} is a variable.
func parseNPMRC(text string, env []string) npmSettings {
	settings := npmSettings{}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			break // npm reads no section.
		}
		key, value, found := strings.Cut(line, "=")
		if !found {
			value = "true"
		}
		key, value = expandVariables(iniText(key), env), expandVariables(iniText(value), env)
		if !npmCredential(key) {
			key = strings.ToLower(key) // or a "Registry" would send the fetch to the public one
		}
		switch {
		case key == "":
		case strings.HasSuffix(key, "[]"):
			settings[key] = append(settings[key], value)
		default:
			settings[key] = []string{value}
		}
	}
	return settings
}

func iniText(text string) string {
	text = strings.TrimSpace(text)
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return unquoted
	}
	if len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\'' {
		return text[1 : len(text)-1]
	}
	return strings.TrimSpace(text[:strings.IndexAny(text+";", ";#")])
}

func expandVariables(text string, env []string) string {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return out.String() + text
		}
		out.WriteString(before + environ.Get(env, strings.TrimSuffix(name, "?")))
		text = after
	}
}

func (s npmSettings) get(key string) string {
	if values := s[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// applyTo gives p the hosts, files and proxy that the settings name, and leaves
// them in the form that the fetch needs.
func (s npmSettings) applyTo(p *plan) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		switch value := s.get(key); {
		case key == "registry" || strings.HasSuffix(key, ":registry"):
			p.reach(value)
			if address, err := url.Parse(value); err == nil && address.User != nil {
				password, _ := address.User.Password()
				login := base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))
				s["//"+address.Host+"/:_auth"], address.User = []string{login}, nil
				s[key] = []string{address.String()}
			}
		case key == "cafile" || key == "nodedir":
			if path, err := userpath.Expand(value, "/"); err == nil {
				s[key], p.show = []string{path}, append(p.show, path)
			}
		}
	}
	// Behind a gate npm must not look for the proxy itself.
	proxy := cmp.Or(s.get("https-proxy"), s.get("proxy"))
	if strings.Contains(proxy, ":") { // and not null or false
		p.proxy = []string{"HTTPS_PROXY=" + proxy, "HTTP_PROXY=" + proxy}
	}
	if exempt := s.get("noproxy"); exempt != "" {
		p.proxy = append(p.proxy, "NO_PROXY="+exempt)
	}
	maps.DeleteFunc(s, func(key string, _ []string) bool { return strings.HasSuffix(key, "proxy") })
}

func (s npmSettings) hasCredentials() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s)), npmCredential)
}

// file returns the settings as an .npmrc.
func (s npmSettings) file(withCredentials bool) []byte {
	// By default npm waits over a minute for a host that was refused.
	text := []byte("logs-max=0\naudit=false\nfund=false\nupdate-notifier=false\nfetch-retry-mintimeout=500\nfetch-retry-maxtimeout=3000\n")
	for _, key := range slices.Sorted(maps.Keys(s)) {
		for _, value := range s[key] {
			if withCredentials || !npmCredential(key) {
				text = fmt.Appendf(text, "%q=%q\n", key, value)
			}
		}
	}
	return text
}
