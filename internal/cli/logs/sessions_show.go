package logs

import (
	"fmt"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/sessionlog"
	"chock/internal/ui/console"
)

func (a *App) showSession(args []string) error {
	ref, err := a.findOrFile(args)
	if err != nil {
		return err
	}
	var printErr error
	var undelivered sessionlog.Queue
	turn := 0
	_, err = sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) {
		undelivered.Fold(e)
		// Only a heading starts at the margin, so no text can pass for one.
		if heading, body := console.Narrate(e.Body); heading != "" && printErr == nil {
			if _, replied := e.Body.(sessionlog.AssistantMessage); replied {
				turn++
				heading += fmt.Sprint(", turn ", turn)
			}
			entry := fmt.Sprintf("[%s] %s", time.UnixMilli(e.TimeMS).Format(time.DateTime), text.Line(heading))
			body = strings.TrimSpace(body)
			if body != "" {
				entry += "\n    " + strings.ReplaceAll(text.Escape(body), "\n", "\n    ")
			}
			printErr = cli.PrintLine(entry)
		}
	})
	if err != nil {
		return fmt.Errorf("the log %s is broken, so it is shown only up to there: %w", ref.Path, err)
	}
	for _, m := range undelivered {
		if printErr == nil {
			body := strings.ReplaceAll(text.Escape(m.Text), "\n", "\n    ")
			printErr = cli.PrintLine("queued, and not delivered yet\n    " + body)
		}
	}
	return printErr
}
