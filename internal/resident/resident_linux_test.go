package resident

import "testing"

func TestTrimUnmapsCode(t *testing.T) {
	mapped := meter()
	before := mapped()
	trim()
	if after := mapped(); after >= before || after == 0 {
		t.Errorf("%d bytes of files before, %d after", before, after)
	}
	if n := testing.AllocsPerRun(10, func() { mapped() }); n > 0 {
		t.Errorf("a reading takes %v allocations, which would pass for work", n)
	}
}
