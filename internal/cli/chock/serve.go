package chock

import (
	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/cli"
	"chock/internal/ui/webui"
)

func (a remoteCommands) serveCommand() *cobra.Command {
	c := webui.Config{Host: "127.0.0.1"}
	cmd := &cobra.Command{
		Use: "serve", Short: "Follow and answer your sessions in a browser, or on a phone",
		Args: cli.SubcommandsOnly,
		Long: "Serve a page with your sessions, and print a link and a QR code that hold its token.\n" +
			"Whoever has that link can approve work as you. A phone that opens it stays paired until you unpair it.",
		RunE: a.RunE(func([]string) error { return a.serve(c) }),
	}
	flags := cmd.Flags()
	flags.Var(cli.Named(&c.Host, "ADDRESS"), "host", "listen here in place of loopback, such as 0.0.0.0 for a phone")
	flags.IntVar(&c.Port, "port", 0,
		"listen on this `PORT` in place of the paired devices' or any free one")
	flags.Var(cli.Repeated(&c.Names, "NAME"), "allow-host",
		"another name that the page is reached by, as through a tunnel; may be repeated")
	flags.Var(cli.Named(&c.CertFile, "FILE"), "tls-cert", "serve HTTPS with this certificate")
	flags.Var(cli.Named(&c.KeyFile, "FILE"), "tls-key", "the certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.AddCommand(a.devicesCommand(), a.unpairCommand())
	return cmd
}

func (a remoteCommands) serve(c webui.Config) error {
	c.Directory = a.directory()
	c.Dir = a.serveDir()
	c.Warn = a.Console.Warn
	c.Relink = func(link string) {
		a.Console.Picture(webui.Code(link))
		a.Console.Info("a device that had seen the link was unpaired, so this one replaces it:")
		_ = cli.PrintLine(link) // the paired devices need no link
	}
	server, err := webui.Listen(c)
	if err != nil {
		return exit.Misused(err)
	}
	a.Console.Picture(webui.Code(server.Link))
	if server.Fingerprint != "" {
		a.Console.Info("your browser will ask about Chock's own certificate; its SHA-256 is " + server.Fingerprint)
	} else if c.Host == "127.0.0.1" {
		a.Console.Info("only this machine can open it; for a phone, pass --host, or use a tunnel")
	}
	a.Console.Info("whoever has this link can approve work as you:")
	if err := cli.PrintLine(server.Link); err != nil {
		return err
	}
	return server.Serve(a.Ctx)
}
