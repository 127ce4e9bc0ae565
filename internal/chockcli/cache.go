package chockcli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"chock/internal/cache"
	"chock/internal/cli"
	"chock/internal/text"
)

func (a *app) cacheCommand() *cobra.Command {
	var all bool
	cmd := cli.AllFlag(a.Listing(&cobra.Command{
		Use: "cache", Short: "Show this project's build cache", Args: cli.SubcommandsOnly,
		RunE: a.Does(func([]string) error { return a.listCaches(all) }),
	}), &all)
	cmd.AddCommand(cli.AllFlag(&cobra.Command{
		Use: "clear", Short: "Remove it; the next build starts cold", Args: cobra.NoArgs,
		RunE: a.Does(func([]string) error { return a.clearCaches(all) }),
	}, &all))
	return cmd
}

func (a *app) caches(all bool) ([]*cache.Cache, error) {
	key, err := a.Scope(all)
	if all {
		return cache.All(a.Dirs.Cache), nil
	}
	caches := []*cache.Cache{cache.Of(filepath.Join(a.Dirs.Cache, key))}
	if _, statErr := os.Stat(caches[0].ForRubrics().Dir); statErr == nil {
		caches = append(caches, caches[0].ForRubrics())
	}
	return caches, err
}

func (a *app) listCaches(all bool) error {
	caches, err := a.caches(all)
	if err != nil {
		return err
	}
	type row struct {
		Path  string `json:"path"`
		Bytes int64  `json:"bytes"`
	}
	found, rows := []row{}, [][]string{{"SIZE", "PATH"}}
	for _, c := range caches {
		size := c.Size()
		found, rows = append(found, row{c.Dir, size}), append(rows, []string{text.Size(size), c.Dir})
	}
	if a.JSON {
		return cli.PrintJSON(found)
	}
	return cli.PrintTable(rows)
}

func (a *app) clearCaches(all bool) error {
	caches, err := a.caches(all)
	if err != nil {
		return err
	}
	var freed int64
	for _, c := range caches {
		size := c.Size()
		if clearErr := c.Clear(); clearErr != nil {
			err = errors.Join(err, fmt.Errorf("%s was not cleared: %w", c.Dir, clearErr))
		} else {
			freed += size
		}
	}
	if err == nil || freed > 0 {
		a.Console.Say("cleared " + text.Size(freed))
	}
	return err
}
