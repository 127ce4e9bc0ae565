package chalk

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/chalk/reportcard"
	"chock/internal/chalk/ticket"
	"chock/internal/cli"
)

func (a *app) dashboardCommand() *cobra.Command {
	const mostDays = 36500
	var days int
	var output string
	var noOpen bool
	cmd := a.listing(&cobra.Command{
		Use: "dashboard", Short: "Write a report of what the tickets cost and what they achieved",
		Long: "Write one self-contained page about this repository's tickets, and open it. " +
			"With --json, print its figures instead.",
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			if days < 1 || days > mostDays {
				return fmt.Errorf("--days must be from 1 to %d", mostDays)
			}
			return nil
		}),
		RunE: a.inRepo(func(repo *ticket.Repo, _ []string) error {
			repo.Out.Activity("reading the records")
			card := reportcard.Fold(reportcard.Gather(repo, days, time.Now()))
			for _, gap := range card.Gaps {
				a.errOut.Warn(gap)
			}
			repo.Out.Activity("")
			if a.json {
				return cli.PrintJSON(card)
			}
			return a.dashboard(repo, card, output, !noOpen)
		}),
	})
	cmd.Flags().IntVar(&days, "days", 30, "how many days to cover, today included")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write, in place of one among the run files")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "do not open a browser")
	return cmd
}

func (a *app) dashboard(repo *ticket.Repo, card reportcard.Card, path string, open bool) error {
	var page strings.Builder
	err := card.Write(&page)
	if err == nil && path != "" {
		err = os.WriteFile(path, []byte(page.String()), 0o666)
	} else if err == nil {
		if path, err = repo.StateFile("report-card.html"); err == nil {
			err = fsutil.WritePrivate(path, page.String())
		}
	}
	if err != nil {
		return fmt.Errorf("the report card cannot be written: %w; choose another --output", err)
	}
	path, _ = filepath.Abs(path) // it was just written
	a.out.Info(fmt.Sprintf("%s in %s, cost %s; the report card is %s", text.Count(card.Total.Checkpoints, "checkpoint"),
		text.Count(card.Total.Loops, "loop"), card.Total.CostText(), path))
	if open && cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY"), os.Getenv("BROWSER")) != "" {
		browser := exec.Command("xdg-open", path)
		browser.SysProcAttr = (&syscall.SysProcAttr{Setsid: true})
		if browser.Start() != nil {
			a.out.Warn("xdg-open is not on PATH, so open the file yourself")
		}
	}
	return nil
}
