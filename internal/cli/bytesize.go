package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// ByteSize is a flag such as 512M or 1.5GiB. Every unit is a power of 1024.
type ByteSize int64

const sizeUnits = "KMGT"

func (s *ByteSize) Type() string { return "size" }

func (s *ByteSize) Set(text string) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	scale := 1.0
	if i := len(number) - 1; i > 0 && strings.IndexByte(sizeUnits, number[i]) >= 0 {
		number, scale = number[:i], math.Pow(1024, float64(1+strings.IndexByte(sizeUnits, number[i])))
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if value *= scale; err != nil || !(1<<20 <= value && value <= 1<<60) {
		return errors.New("write a size of at least 1M, such as 512M or 2G")
	}
	*s = ByteSize(value)
	return nil
}

func (s *ByteSize) String() string {
	value, unit := int64(*s), ""
	for i := 0; value != 0 && value%1024 == 0 && i < len(sizeUnits); i++ {
		value, unit = value/1024, sizeUnits[i:i+1]
	}
	return strconv.FormatInt(value, 10) + unit
}
