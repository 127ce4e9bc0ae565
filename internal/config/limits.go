package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"chock/internal/base/text"
)

// Limits bound each call. One that is left out is sized to the machine.
type Limits struct {
	Memory    Bytes `zon:"memory"`
	Processes Count `zon:"processes"`
	FileSize  Bytes `zon:"file_size"`
	Scratch   Bytes `zon:"scratch"`
}

// Bytes is a size, such as "4GiB", or a share of the machine, such as "50%".
type Bytes string

// Count is a number, or a share of the machine.
type Count string

// Quantity implements zon.Quantity.
func (Bytes) Quantity() {}

// Quantity implements zon.Quantity.
func (Count) Quantity() {}

// Of returns the size on a machine that has all bytes, or 0 if it is none.
func (b Bytes) Of(all int64) int64 { return amount(string(b), all, byteUnits) }

// Of returns the number on a machine that has all, or 0 if it is none.
func (c Count) Of(all int64) int64 { return amount(string(c), all, map[string]float64{"": 1}) }

func amount(s string, all int64, units map[string]float64) int64 {
	s = strings.ToLower(strings.TrimSpace(s))
	unit := strings.TrimLeft(s, "0123456789.")
	n, err := strconv.ParseFloat(s[:len(s)-len(unit)], 64)
	unit = strings.TrimSpace(unit)
	if unit == "%" && n > 0 && n <= 100 {
		n = max(n/100*float64(all), 1)
	} else {
		n *= units[unit]
	}
	if err != nil || n < 1 || n > math.MaxInt64/4 {
		return 0
	}
	return int64(n)
}

// Check implements zon.Checker.
func (b Bytes) Check() error {
	if b.Of(1<<50) < 1<<10 {
		return fmt.Errorf(`%q is not a size of 1KiB or more; write it as "512MiB", "4GiB" or "50%%"`,
			text.Truncate(string(b), 60))
	}
	return nil
}

// Check implements zon.Checker.
func (c Count) Check() error {
	if c.Of(1<<50) == 0 {
		return fmt.Errorf(`%q is not a number of 1 or more; write it as 512 or "50%%"`, text.Truncate(string(c), 60))
	}
	return nil
}

var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k":   1 << 10,
	"m":   1 << 20,
	"g":   1 << 30,
	"t":   1 << 40,
	"kib": 1 << 10,
	"mib": 1 << 20,
	"gib": 1 << 30,
	"tib": 1 << 40,
}
