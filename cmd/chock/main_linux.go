// Command chock runs one coding-agent session behind a kernel sandbox.
package main

import (
	"os"

	"chock/internal/cli/chock"
	_ "chock/internal/sandbox/reexec"
)

func main() { os.Exit(chock.Main(os.Args[1:])) }
