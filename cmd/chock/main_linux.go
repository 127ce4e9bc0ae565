// Command chock runs one coding-agent session behind a kernel sandbox.
package main

import (
	"os"

	"chock/internal/chockcli"
	_ "chock/internal/inside"
)

func main() { os.Exit(chockcli.Main(os.Args[1:])) }
