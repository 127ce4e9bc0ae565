package chock

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/cli/logs"
	"chock/internal/ui/webui"
)

// serveDir is where `chock serve` keeps what outlasts it.
func (a remoteCommands) serveDir() string { return filepath.Join(a.Dirs.State, "serve") }

func (a remoteCommands) devicesCommand() *cobra.Command {
	return a.Listing(&cobra.Command{
		Use: "devices", Short: "List the browsers and phones that are paired with the page", Args: cobra.NoArgs,
		RunE: a.RunE(func([]string) error { return a.listDevices() }),
	})
}

func (a remoteCommands) listDevices() error {
	devices, err := webui.DevicesIn(a.serveDir()).List()
	switch {
	case err != nil:
		return err
	case a.JSON:
		return cli.PrintJSON(devices)
	case len(devices) == 0:
		a.Console.Info("no device is paired")
		return nil
	}
	rows := [][]string{{"ID", "PAIRED", "LAST USED", "NAME"}}
	for _, d := range devices {
		paired := d.Paired.Local().Format(logs.TimeLayout)
		rows = append(rows, []string{d.ID, paired, d.Used.Local().Format(logs.TimeLayout), d.Name})
	}
	return cli.PrintTable(rows)
}

func (a remoteCommands) unpairCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "unpair [DEVICE]", Short: "Shut a paired device out, at once", Args: cobra.MaximumNArgs(1),
		RunE: a.RunE(func(ids []string) error { return a.unpair(ids, all) }),
	}
	cmd.Flags().BoolVar(&all, "all", false, "unpair every device")
	return cmd
}

func (a remoteCommands) unpair(ids []string, all bool) error {
	if all == (len(ids) > 0) {
		return exit.Misusef("give either a device's id or --all; `chock serve devices` lists them")
	}
	devices := webui.DevicesIn(a.serveDir())
	if all {
		paired, err := devices.List()
		if err != nil {
			return err
		}
		for _, device := range paired {
			ids = append(ids, device.ID)
		}
	}
	var failed error
	for _, id := range ids {
		failed = errors.Join(failed, devices.Unpair(id))
	}
	if failed != nil {
		return exit.Misused(failed)
	}
	a.Console.Info("unpaired " + text.Count(len(ids), "device"))
	return nil
}
