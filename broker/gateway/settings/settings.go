// Package settings names what the gateway cannot start without. It has no
// dependencies, so that doctor can check them without linking the gateway.
package settings

import "strings"

// Required lists the flags, in the order in which they are reported.
var Required = []string{"issuer", "jwks-url", "audience", "policy", "config"}

// LocalIssuer is the flag that stands in for the first three.
const LocalIssuer = "local-issuer"

// Variable returns the environment variable that sets a flag.
func Variable(flag string) string {
	return "POSTERN_GATEWAY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Missing describes each required flag for which value gives "".
func Missing(value func(flag string) string, localIssuer bool) []string {
	required := Required
	if localIssuer {
		required = Required[3:]
	}
	var missing []string
	for _, flag := range required {
		if value(flag) == "" {
			missing = append(missing, "--"+flag+" ("+Variable(flag)+")")
		}
	}
	return missing
}
