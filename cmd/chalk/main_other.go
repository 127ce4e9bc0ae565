//go:build !linux

// Command chalk says that it needs Linux.
package main

import (
	"fmt"
	"os"
	"slices"

	"chock/internal/cli"
)

func main() {
	if slices.Equal(os.Args[1:], []string{"version"}) || slices.Equal(os.Args[1:], []string{"--version"}) {
		fmt.Println("chalk version", cli.Version())
		return
	}
	fmt.Fprintf(os.Stderr,
		"chalk: this needs Linux; %s\nhere, `chock sessions show FILE` reads a ticket's session logs\n", cli.GetLinux)
	os.Exit(4)
}
