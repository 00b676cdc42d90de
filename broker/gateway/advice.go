package gateway

import (
	"bytes"
	"fmt"
	"strings"

	"postern/policy"
)

// toolNameCharacters are those that MCP recommends. A model's provider may
// refuse a whole list for one name with others.
const toolNameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

// advise tells the operator of a set-up that is valid and cannot be what they meant.
func advise(config Config, p *policy.Policy) {
	var scopes []string
	for _, setting := range p.Settings() {
		if scope, ok := strings.CutPrefix(setting.Key, "scopes."); ok {
			scopes = append(scopes, scope)
		}
		for _, server := range config.Servers {
			if bytes.Contains(setting.Value, []byte(`"`+server.Name+separator)) {
				config.Notify(fmt.Sprintf("%s: line %d: a policy names a tool as %[3]s/TOOL; %[3]s__TOOL does not match it", setting.Source, setting.Line, server.Name))
			}
		}
	}
	for _, server := range config.Servers {
		if !p.MayList(server.Name, scopes) {
			config.Notify(fmt.Sprintf(`no token can use %s until a glob under "scopes" in the policy covers it`, server.Name))
		}
		if !config.NoPrefix && strings.Trim(server.Name, toolNameCharacters) != "" {
			config.Notify(fmt.Sprintf("some clients refuse tools named %q; rename the server with only letters, digits, _ and -", server.Name+separator+"TOOL"))
		}
	}
}
