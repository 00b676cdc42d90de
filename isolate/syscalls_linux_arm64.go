package isolate

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var legacyCalls, legacyOpen, legacyMetadataCalls, legacyTimeCalls []uintptr
