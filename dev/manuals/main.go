// Command manuals writes both programs' man pages and shell completions into a folder, for the packages.
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"chock/internal/cli/chalk"
	"chock/internal/cli/chock"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: manuals FOLDER")
	}
	man := filepath.Join(os.Args[1], "man")
	completions := filepath.Join(os.Args[1], "completions")
	err := errors.Join(os.RemoveAll(man), os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755))
	for _, root := range []*cobra.Command{chock.Commands(), chalk.Commands()} {
		// Each file has the name under which its shell looks for it.
		at := func(name string) string { return filepath.Join(completions, name) }
		err = errors.Join(err, root.GenBashCompletionFileV2(at(root.Name()), true),
			root.GenZshCompletionFile(at("_"+root.Name())),
			root.GenFishCompletionFile(at(root.Name()+".fish"), true), pages(root, man))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// pages writes one for the command, and one for each below it.
func pages(cmd *cobra.Command, dir string) error {
	var page bytes.Buffer
	packed := gzip.NewWriter(&page)
	cmd.DisableAutoGenTag = true
	err := errors.Join(doc.GenMan(cmd, &doc.GenManHeader{Source: "Chock", Manual: "Chock manual"}, packed),
		packed.Close())
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			err = errors.Join(err, pages(sub, dir))
		}
	}
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz"), page.Bytes(), 0o644))
}
