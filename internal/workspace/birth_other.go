//go:build !linux

package workspace

func birth(string) string { return "" }
