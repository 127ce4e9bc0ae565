//go:build !linux

// Command chock reads the logs of sessions that ran on Linux.
package main

import (
	"os"

	"chock/internal/logcli"
)

func main() { os.Exit(logcli.Main(os.Args[1:])) }
