// Command chock is the client of sessions that run on a Linux machine.
package main

import (
	"os"

	"chock/internal/cli/chock"
)

func main() { os.Exit(chock.Main(os.Args[1:])) }
