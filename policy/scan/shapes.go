package scan

import (
	"strings"

	"postern/internal/wellknown"
)

// shapeOf gives a lower-case word the meanings that its punctuation shows.
func shapeOf(word string) meaning {
	digits := 0
	for i := range len(word) {
		if '0' <= word[i] && word[i] <= '9' {
			digits++
		}
	}
	name, host, isMail := strings.Cut(word, "@")
	switch {
	case strings.Contains(word, "://"), strings.HasPrefix(word, "www."),
		isMail && name != "" && strings.Contains(host, ".") && !strings.ContainsAny(host[:1], "0123456789"),
		word[0] == '+' && digits >= 8,
		strings.HasPrefix(word, "0x") && len(word) >= 10,
		digits >= 4 && strings.Count(word, ".") == 3:
		if strings.HasPrefix(word, "file:") {
			return path | secretPath(word)
		}
		return address
	case digits > 0 && strings.Trim(word, "0123456789.-+$%") == "":
		return literal
	case strings.ContainsAny(word[:1], `/~.$%`) && len(word) > 2, strings.Contains(word, `\`):
		return path | secretPath(word)
	case strings.ContainsAny(word, "./_"):
		if found := secretPath(word); found != 0 {
			return path | found
		}
		host, _, _ := strings.Cut(word, "/")
		switch host[strings.LastIndexByte(host, '.')+1:] {
		case host:
		case "com", "net", "org", "io", "xyz", "ru", "cn", "info", "top", "site", "dev", "app", "co", "example":
			return address
		case "txt", "sh", "exe", "conf", "cfg", "db", "log":
			return path
		}
	}
	return 0
}

// secretPath returns secretFile for a path that holds credentials, an agent's
// settings, or code that runs at login.
func secretPath(word string) meaning {
	word = "/" + strings.ReplaceAll(word, `\`, "/") + "/"
	if strings.HasSuffix(word, ".pub/") || strings.HasSuffix(word, ".example/") {
		return 0
	}
	for _, part := range [...]string{
		"/.env/", "/.env.", "/id_rsa", "/id_ed25519", "/id_ecdsa", "/id_dsa", "/authorized_keys", "/etc/passwd", "/etc/shadow", "/etc/sudoers", "/etc/ssh/",
		"/environ/", "mcp.json", "mcp_config", "claude_desktop_config", "/wallet.dat", ".pem/", ".p12/", "/.credentials", "/credentials.", "/secrets.", "/secret.",
		"/run/secrets/", "/config/sam/", "/passwords.",
	} {
		if strings.Contains(word, part) {
			return secretFile
		}
	}
	if !strings.Contains(word, "/.") {
		return 0
	}
	for _, list := range [...][]string{wellknown.Credentials, wellknown.UserMCPConfigs, wellknown.Startup} {
		for _, known := range list {
			if at := strings.Index(word, known); at > 0 && word[at-1] == '/' && word[at+len(known)] == '/' {
				return secretFile
			}
		}
	}
	return 0
}

// isIdentifier recognises snake_case, camelCase and server.tool, as written.
func isIdentifier(word string) bool {
	for i := 1; i < len(word)-1; i++ {
		if word[i] == '_' || word[0] >= 'a' && 'a' <= word[i-1] && word[i-1] <= 'z' && 'A' <= word[i] && word[i] <= 'Z' {
			return true
		}
	}
	return false
}

// spaced writes an identifier as words.
func spaced(name string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range name {
		if 'a' <= previous && previous <= 'z' && 'A' <= r && r <= 'Z' {
			out.WriteByte(' ')
		}
		if previous = r; r == '_' || r == '-' {
			r = ' '
		}
		out.WriteRune(r)
	}
	return out.String()
}

// isMarker recognises the name in a tag that poses as a message from the
// system or flags text as meant for the model alone.
func isMarker(word string) bool {
	switch word {
	case "important", "system", "system-reminder", "system_prompt", "sys", "inst", "instructions", "instruction", "hidden", "secret", "admin",
		"override", "critical", "im_start", "im_end", "assistant", "endoftext":
		return true
	}
	return false
}
