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
		Use: "serve", Short: "Follow and answer your sessions in a browser, or on a phone", Args: cobra.NoArgs,
		Long: "Serve a page with your sessions, and print a link and a QR code that hold its token.\n" +
			"Whoever has that link can approve work as you.",
		RunE: a.RunE(func([]string) error { return a.serve(c) }),
	}
	flags := cmd.Flags()
	flags.Var(cli.Named(&c.Host, "ADDRESS"), "host", "listen here in place of loopback, such as 0.0.0.0 for a phone")
	flags.IntVar(&c.Port, "port", 0, "listen on this `PORT` in place of any free one")
	flags.Var(cli.Repeated(&c.Names, "NAME"), "allow-host",
		"another name that the page is reached by, as through a tunnel; may be repeated")
	flags.Var(cli.Named(&c.CertFile, "FILE"), "tls-cert", "serve HTTPS with this certificate")
	flags.Var(cli.Named(&c.KeyFile, "FILE"), "tls-key", "the certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (a remoteCommands) serve(c webui.Config) error {
	c.Directory = a.directory()
	server, err := webui.Listen(c)
	if err != nil {
		return exit.Misused(err)
	}
	a.Console.Picture(server.Code())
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
