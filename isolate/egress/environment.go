package egress

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/environ"
)

// Trust returns the variables of env that say which certificate authorities
// to trust, and the files and folders that they name. TLS runs end to end, so
// the sandbox needs both.
func Trust(env []string) (variables, paths []string) {
	variables = environ.Select(env, func(name string) bool {
		return slices.Contains([]string{
			"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
			"GIT_SSL_CAINFO", "PIP_CERT", "AWS_CA_BUNDLE", "HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
			"NIX_SSL_CERT_FILE", "DENO_CERT", "PGSSLROOTCERT",
		}, name)
	})
	for i, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if info, err := os.Stat(value); err == nil && info.Mode().IsRegular() {
			value, _ = filepath.Abs(value) // The working folder exists.
			variables[i] = name + "=" + value
		}
		for _, path := range filepath.SplitList(value) {
			if filepath.IsAbs(path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return variables, paths
}

// ProxyVariables returns those of env. Behind a gate a process must not have
// them, since the gate uses the proxy for it; one with an open network must.
func ProxyVariables(env []string) []string {
	return environ.Select(env, func(name string) bool {
		return slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}, strings.ToUpper(name))
	})
}
