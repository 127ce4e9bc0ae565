package internal_test

import (
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chock/internal/agent/memory"
	"chock/internal/agent/skills"
	"chock/internal/base/health"
	"chock/internal/base/secret"
	"chock/internal/chalk/fleet"
	"chock/internal/chalk/lesson"
	"chock/internal/chalk/reportcard"
	"chock/internal/chalk/ticket"
	"chock/internal/cli/chalk"
	"chock/internal/cli/chock"
	"chock/internal/config"
	"chock/internal/proof/evidence"
	"chock/internal/session/daemon"
	"chock/internal/session/replay"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/audit"
	"chock/internal/sessionlog/seal"
	"chock/internal/testutil/golden"
)

func TestStoredKeysKeepTheirNames(t *testing.T) {
	golden.Check(t, "stored", slices.Concat(
		golden.Keys("identity", "json", config.Identity{}),
		golden.Keys("granted secrets", "json", secret.Prints{}),
		golden.Keys("memory note", "json", memory.Note{}),
		golden.Keys("lesson", "json", lesson.Lesson{}),
		golden.Keys("ticket state", "json", ticket.State{}),
		golden.Keys("epic", "json", ticket.Posted{}),
		golden.Keys("plan", "json", fleet.Plan{}),
		// A daemon that an older release started goes on running that release's code.
		golden.Keys("handover", "gob", daemon.Plan{}),
	))
}

func TestPrintedKeysKeepTheirNames(t *testing.T) {
	golden.Check(t, "printed", slices.Concat(
		golden.Keys("chock sessions", "json", sessionlog.Summary{}),
		golden.Keys("chock sessions tree", "json", sessionlog.Node{}),
		golden.Keys("chock sessions verify", "json", seal.Report{}),
		golden.Keys("chock sessions replay", "json", replay.Result{}),
		golden.Keys("chock audit", "json", audit.Report{}),
		golden.Keys("chock audit --commit", "json", audit.Trace{}),
		golden.Keys("chock proof verify", "json", evidence.Report{}),
		golden.Keys("chock skills", "json", skills.Item{}),
		golden.Keys("chock doctor", "json", health.Check{}),
		golden.Keys("chalk status", "json", ticket.Status{}),
		golden.Keys("chalk dashboard", "json", reportcard.Card{}),
	))
}

func TestSettingsKeepTheirNames(t *testing.T) {
	golden.Check(t, "settings", slices.Concat(
		golden.Keys("chock.zon", "zon", config.Project{}),
		golden.Keys("config.zon", "zon", config.Operator{}),
		golden.Keys("bundle", "zon", config.Bundle{}),
		golden.Keys("trust", "zon", config.Trust{}),
	))
}

func TestCommandsAndFlagsKeepTheirNames(t *testing.T) {
	golden.Check(t, "commands", slices.Concat(usages(chock.Commands()), usages(chalk.Commands())))
}

func usages(cmd *cobra.Command) []string {
	line := cmd.CommandPath()
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { line += " --" + flag.Name })
	lines := []string{line}
	for _, sub := range cmd.Commands() {
		lines = append(lines, usages(sub)...)
	}
	return lines
}
