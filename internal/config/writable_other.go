//go:build !linux

package config

// canWrite need not look, because sessions run only on Linux, and nothing else writes a build cache.
func canWrite(string) bool { return true }
