package isolate

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var legacyCalls, legacyOpen, legacyMetadataCalls, legacyTimeCalls []uintptr

func decodeLegacyChange(uintptr, [6]uint64) change { panic("isolate: arm64 has no legacy calls") }
