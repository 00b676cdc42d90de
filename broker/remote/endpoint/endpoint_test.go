package endpoint

import "testing"

func TestShowHidesWhatMayBeAKey(t *testing.T) {
	for url, want := range map[string]string{
		"https://mcp.example/v1/mcp/":                       "https://mcp.example/v1/mcp/",
		"http://[::1]:3000/sse":                             "http://[::1]:3000/sse",
		"https://mcp.example:443/mcp?key=a":                 "https://mcp.example/…",
		"https://me:pw@mcp.example/mcp":                     "https://mcp.example/…",
		"https://mcp.example/s/a1b2c3d4/mcp":                "https://mcp.example/…",
		"https://mcp.example/qwertyuiopasdfghjklzxcvbn/sse": "https://mcp.example/…",
		"${BASE}/mcp": "…",
	} {
		if got := Show(url); got != want {
			t.Errorf("Show(%q) = %q, want %q", url, got, want)
		}
	}
}
