package config

import "testing"

func TestAmounts(t *testing.T) {
	for written, want := range map[Bytes]int64{
		"4GiB": 4 << 30, " 1.5 mib ": 3 << 19, "2GB": 2e9, "512M": 512 << 20, "4096": 4096, "25%": 250, "100%": 1000,
		"": 0, "0": 0, "0%": 0, "101%": 0, "-1GiB": 0, "1e9": 0, "4 GiBs": 0, "1,5GiB": 0, "9999999TiB": 0,
	} {
		if got := written.Of(1000); got != want {
			t.Errorf("%q is %d, want %d", written, got, want)
		}
	}
}

// FuzzAmount checks that a limit that was accepted never becomes no limit.
func FuzzAmount(f *testing.F) {
	f.Add("0.0001%", int64(10))
	f.Add("4GiB", int64(1))
	f.Fuzz(func(t *testing.T, written string, all int64) {
		all = max(all%(1<<50), 1)
		if Bytes(written).Check() == nil && Bytes(written).Of(all) < 1 || Count(written).
			Check() == nil && Count(written).Of(all) < 1 {
			t.Fatalf("%q of %d is no limit", written, all)
		}
	})
}
