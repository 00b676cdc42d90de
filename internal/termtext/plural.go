package termtext

import "fmt"

// Plural counts things in words: "1 log", "2 logs".
func Plural[N int | int64 | uint64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
