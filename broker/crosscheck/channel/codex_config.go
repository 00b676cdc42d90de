package channel

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"postern/internal/textfile"
)

// codexConnectionKeys say which model Codex asks, where, and with which login.
var codexConnectionKeys = []string{
	"model", "model_provider", "model_reasoning_effort", "openai_base_url", "chatgpt_base_url",
	"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
}

// table is a TOML table, whose other keys are Codex's business.
type table = map[string]any

// codexConnection returns the settings to keep from the user's config, which
// is otherwise ignored because it adds tools. Secrets among them go into env,
// since anyone can read a command line.
func codexConnection() (settings, env []string, model string, err error) {
	home, _ := os.UserHomeDir()
	file := filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
	config := table{}
	text, err := textfile.Read(file, 16<<20)
	if err == nil {
		err = toml.Unmarshal(text, &config)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, "", fmt.Errorf("%s: %w", file, err)
	}
	kept := table{}
	if address := os.Getenv("OPENAI_BASE_URL"); address != "" {
		kept["openai_base_url"] = address
	}
	for _, key := range codexConnectionKeys {
		if value, set := config[key]; set {
			kept[key] = value
		}
	}
	name, _ := config["model_provider"].(string)
	providers, _ := config["model_providers"].(table)
	if provider, ok := providers[name].(table); ok {
		kept["model_providers"], env = table{name: provider}, moveSecrets(provider)
	}
	var lines bytes.Buffer
	if err := toml.NewEncoder(&lines).SetTablesInline(true).Encode(kept); err != nil {
		return nil, nil, "", fmt.Errorf("%s: %w", file, err)
	}
	for line := range strings.Lines(lines.String()) {
		settings = append(settings, strings.Replace(strings.TrimSpace(line), " = ", "=", 1))
	}
	model, _ = config["model"].(string)
	return settings, env, model, nil
}

// moveSecrets makes a provider take its token and headers from variables.
func moveSecrets(provider table) (env []string) {
	variable := func(value any) string {
		name := fmt.Sprint("POSTERN_CODEX_SECRET_", len(env))
		env = append(env, fmt.Sprint(name, "=", value))
		return name
	}
	if token, set := provider["experimental_bearer_token"]; set && provider["env_key"] == nil {
		provider["env_key"] = variable(token)
	}
	headers, _ := provider["http_headers"].(table)
	fromEnv, _ := provider["env_http_headers"].(table)
	for header, value := range headers {
		if fromEnv == nil {
			fromEnv = table{}
			provider["env_http_headers"] = fromEnv
		}
		fromEnv[header] = variable(value)
	}
	delete(provider, "experimental_bearer_token")
	delete(provider, "http_headers")
	return env
}
