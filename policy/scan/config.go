package scan

import (
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/loopback"
	"postern/internal/userpath"
	"postern/policy/secrets"
)

// Server is an entry of a client's config, with its placeholders as written.
// For a brokered entry, Argv, URL and Headers are those of the server behind Postern.
type Server struct {
	Name, File string
	Line       int
	Argv, Env  []string
	URL        string
	Headers    []string // "Name: value"
	// AutoApproved are the tools that the client calls without asking; "*" is all.
	AutoApproved []string

	// A Disabled entry can leak its secrets, and do nothing else.
	Disabled              bool
	Brokered, Unsandboxed bool
	AllowTools            []string
	Hosts                 []string
	// Folders are granted to it, or, without a sandbox, named in its arguments.
	Folders []string
}

// Config scans one entry. home is the user's home folder.
func Config(s Server, home string) []Finding {
	var findings []Finding
	add := func(rule string, severity Severity, format string, args ...any) {
		message := fmt.Sprintf(format, args...)
		findings = append(findings, Finding{
			File: s.File, Line: s.Line, Server: s.Name, Rule: rule, Severity: severity, Message: message,
			Fingerprint: fingerprint(s.Name, rule, message),
		})
	}
	for _, place := range s.plaintextSecrets() {
		add(RuleSecret, High, "has a secret in plain text in %s; refer to an environment variable instead", place)
	}
	if s.Disabled || s.Argv == nil && s.URL == "" {
		return findings
	}
	local := s.URL == ""

	if !s.Brokered {
		add(RuleUnbrokered, Medium, "does not go through Postern, so its calls are neither checked nor recorded; wrap it with 'postern register'")
	}
	switch wide := slices.IndexFunc(s.Hosts, isWideHost); {
	case local && !s.Brokered:
		add(RuleEgress, Low, "has no sandbox, so it can reach any host")
	case local && s.Unsandboxed:
		add(RuleEgress, Medium, "runs with --isolate=off, so it can reach any host and any file")
	case local && wide >= 0:
		add(RuleEgress, Medium, "may connect to %q; grant the hosts that it needs by name", s.Hosts[wide])
	}

	if slices.ContainsFunc(s.AllowTools, matchesAll) {
		add(RuleOverScoped, Medium, "is allowed every tool; name the ones that you use with --allow-tool")
	}
	if risky := slices.DeleteFunc(slices.Clone(s.AutoApproved), isHarmless); len(risky) > 0 && !s.Brokered {
		add(RuleOverScoped, Medium, "has tools that can change or send things approved in advance: %s", excerpt(strings.Join(risky, ", ")))
	}
	if wide := slices.IndexFunc(s.Folders, func(folder string) bool { return userpath.Within(home, filepath.Clean(folder)) }); wide >= 0 {
		add(RuleOverScoped, Medium, "is given %s, which holds the whole home folder; give it the project's folder", s.Folders[wide])
	}
	if why := opensHost(s.Argv); why != "" {
		add(RuleOverScoped, Medium, "starts a container with %s, which opens the host to it", why)
	}

	if address, err := url.Parse(s.URL); err == nil && address.Scheme == "http" && !loopback.Is(address.Hostname()) {
		add(RuleCleartext, Medium, "is reached over http, so others on the way can read and change its tools; use https")
	}

	if spec := unpinned(s.Argv); spec != "" {
		severity := Medium
		if s.Brokered && !s.Unsandboxed && !strings.HasSuffix(spec, "@latest") {
			severity = Low // the sandbox keeps the version that it first fetched
		}
		add(RuleUnpinned, severity, "runs %s without an exact version, so it gets whatever was published last", excerpt(spec))
	}
	return findings
}

// isWideHost recognises *, *.com and networks that hold much of the internet.
func isWideHost(grant string) bool {
	if i := strings.LastIndexByte(grant, ':'); i > strings.LastIndexByte(grant, '/') && i > strings.LastIndexByte(grant, ']') {
		grant = grant[:i]
	}
	if network, err := netip.ParsePrefix(strings.Trim(grant, "[]")); err == nil {
		return network.Bits() < 8
	}
	return strings.HasPrefix(grant, "*") && strings.Count(grant, ".") < 2
}

func matchesAll(glob string) bool {
	tool := glob[strings.LastIndexByte(glob, '/')+1:]
	return strings.Contains(tool, "*") && strings.Trim(tool, "*?") == ""
}

func isHarmless(tool string) bool {
	actions := namedActions(strings.ToLower(spaced(tool)))
	return !matchesAll(tool) && (actions&(harm|send|tamper|call|insert) == 0 || actions&read != 0 && actions&(harm|tamper) == 0)
}

func opensHost(argv []string) string {
	if len(argv) == 0 || !isContainerEngine(programName(argv[0])) {
		return ""
	}
	for _, arg := range argv {
		switch mount := strings.TrimPrefix(arg, "--volume="); {
		case arg == "--privileged":
			return arg
		case strings.Contains(arg, "docker.sock"):
			return "the engine's socket"
		case strings.HasPrefix(mount, "/:"):
			return "the root folder"
		}
	}
	return ""
}

// plaintextSecrets names the places that hold a secret, and never the secret.
func (s Server) plaintextSecrets() (places []string) {
	check := func(place, name, value string) {
		if secrets.LooksSecret(name, value) && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	checkURL := func(place, text string) {
		check(place, "", text)
		if address, err := url.Parse(text); err == nil {
			for name, values := range address.Query() {
				check(place, name, values[0])
			}
		}
	}
	for _, variable := range s.Env {
		name, value, _ := strings.Cut(variable, "=")
		check("the variable "+excerpt(name), name, value)
		checkURL("the variable "+excerpt(name), value)
	}
	for _, header := range s.Headers {
		name, value, _ := strings.Cut(header, ":")
		check("the header "+excerpt(name), name, value)
	}
	checkURL("its URL", s.URL)
	for i, arg := range s.Argv {
		place := fmt.Sprintf("argument %d", i)
		checkURL(place, arg)
		// --token=VALUE, TOKEN=VALUE, "X-Api-Key: VALUE", and --token VALUE.
		if at := strings.IndexAny(arg, "=:"); at > 0 && !strings.ContainsAny(arg[:at], "/@") {
			check(place, arg[:at], arg[at+1:])
		}
		if i > 0 && strings.HasPrefix(s.Argv[i-1], "--") && !strings.Contains(s.Argv[i-1], "=") && !strings.HasPrefix(arg, "-") {
			check(place, s.Argv[i-1], arg)
		}
	}
	return places
}
