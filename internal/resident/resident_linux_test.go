package resident

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestTrimUnmapsCode(t *testing.T) {
	filePages := func() int {
		statm, err := os.ReadFile("/proc/self/statm")
		if err != nil {
			t.Fatal(err)
		}
		pages, _ := strconv.Atoi(strings.Fields(string(statm))[2])
		return pages
	}
	before := filePages()
	trim()
	if after := filePages(); after >= before {
		t.Errorf("%d pages of files before, %d after", before, after)
	}
}
