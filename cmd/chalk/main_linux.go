// Command chalk drives coding-agent sessions through a ticket, to a pull request.
package main

import (
	"os"

	"chock/internal/cli/chalk"
	_ "chock/internal/sandbox/reexec" // this binary is its own sandbox
)

func main() { os.Exit(chalk.Main(os.Args[1:])) }
