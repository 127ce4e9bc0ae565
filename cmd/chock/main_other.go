//go:build !linux && !darwin

// Command chock reads the logs of sessions that ran on Linux.
package main

import (
	"os"

	"chock/internal/cli/logs"
)

func main() { os.Exit(logs.Main(os.Args[1:])) }
