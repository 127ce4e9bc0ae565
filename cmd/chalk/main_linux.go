// Command chalk drives coding-agent sessions through a ticket, to a pull request.
package main

import (
	"os"

	"chock/internal/chalkcli"
	_ "chock/internal/inside" // this binary is its own sandbox
)

func main() { os.Exit(chalkcli.Main(os.Args[1:])) }
