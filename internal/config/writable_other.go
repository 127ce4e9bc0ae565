//go:build !linux && !darwin

package config

// canWrite need not look, because nothing writes a cache on a system where Chock only reads logs.
func canWrite(string) bool { return true }
