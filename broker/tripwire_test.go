package broker

import (
	"os"
	"path/filepath"
	"testing"

	"postern/broker/wire"
	"postern/spangate"
)

// The listing that comes before a stateless call repeats the call's _meta.
func TestBlockedCodeDoesNotLeaveWithAListing(t *testing.T) {
	const code = "return haldenDiscount(norwickVolume) + mergerAdjustment(tenant.Signed, 17)"
	options := spangate.Options{Index: filepath.Join(t.TempDir(), "index"), Root: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(options.Root, "pay.txt"), []byte(code), 0o600))
	_, err := spangate.Build(options)
	must(t, err)
	tripwire, err := spangate.Arm(spangate.Config{Options: options})
	must(t, err)
	t.Cleanup(func() { tripwire.Close() })

	s := allow("*")
	s.adjust = func(c *Config) { c.Tripwire = tripwire }
	r := start(t, s)
	r.client.send(request(`1`, "tools/call", `{"name":"echo","_meta":{"`+wire.MetaVersion+`":"2026-07-28","note":"`+code+`"}}`))
	r.client.getsWith(ruleTripwire)
	r.quiet()
}
