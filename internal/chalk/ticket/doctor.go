package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/agent/claudecode"
	"chock/internal/agent/tool"
	"chock/internal/base/health"
	"chock/internal/chalk/chalkconf"
	"chock/internal/proof"
	"chock/internal/sandbox/toolchain"
	"chock/internal/session/workbench"
)

// ClaudeRow is the doctor's row for Claude Code, which covers its key too.
const ClaudeRow = "claude"

// Diagnose tries what a run needs beyond a session. Sandboxed says that the sandbox works.
func (r *Repo) Diagnose(ctx context.Context, sandboxed bool) []health.Check {
	settings, err := r.Settings()
	if err == nil {
		err = settings.NeedRubric()
	}
	checks := []health.Check{
		health.Required("settings", filepath.Join(r.rootWith(chalkconf.File), chalkconf.File), err),
	}
	var actions []health.Check
	if err == nil && sandboxed {
		result, err := r.gradeHere(ctx, settings, func(d *workbench.Workbench) {
			actions = []health.Check{refusedActions(d)}
			if settings.Agent == chalkconf.Claude {
				path, err := claudecode.Installed()
				if err == nil {
					err = r.Epics().CheckReady(ctx, settings)
				}
				if err == nil {
					err = unbound(settings, d)
				}
				actions[0] = health.Required(ClaudeRow, path, err)
			}
		})
		checks = append(checks, rubricCheck(result, err))
	}
	store := health.Required("store", r.Store.String(), r.Store.Check())
	store.Required = false
	return slices.Concat(checks, []health.Check{store}, r.diagnoseForge(ctx, settings), actions)
}

func rubricCheck(result grade, err error) health.Check {
	c := health.Required("rubric", "passes in the sandbox"+counted(result), err)
	if err == nil && !result.Green() {
		// A ticket may be there to fix a failing test, but not a rubric that cannot run.
		c.On = false
		c.Required = result.meaning() != "" || result.TimedOut
		c.Detail = result.reason() + " in the sandbox: " + result.Report().FirstError
		c.Remedy = strings.TrimSpace(result.meaning() + "\nits output is in " + result.log)
		c.Caveat = "But the rubric fails already, so a ticket must fix that or have the judge accept it."
	} else if err == nil && !result.Report().Listed {
		c.Remedy = unnamedTests
	}
	return c
}

func (r *Repo) diagnoseForge(ctx context.Context, settings chalkconf.Settings) []health.Check {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("there was no answer in 30 seconds"))
	defer cancel()
	r.Out.Activity("asking the remote and the forge")
	d, err := r.Remotes().destination(ctx, settings)
	if d.remote == "" {
		return []health.Check{{Name: "remote", Required: settings.AutoRequest, Detail: err.Error()}}
	}
	_, reachErr := r.Remotes().remoteGit(ctx).Run("ls-remote", "--", d.remote, "HEAD")
	detail := "none, so work is only pushed"
	if d.forge != nil {
		detail = fmt.Sprintf("%s at %s takes the token in %s", d.forge.Kind, d.forge.API.Host, d.forge.TokenSource())
		_, err = d.forge.Find(ctx, home+"/doctor", 0)
	}
	checks := []health.Check{
		health.Required("remote", d.remote+" answers", reachErr), health.Required("forge token", detail, err),
	}
	checks[0].Required = settings.AutoRequest
	checks[1].Required = settings.AutoRequest
	return checks
}

// refusedActions lists what a loop is likely to need, and would not get with nobody to ask.
func refusedActions(d *workbench.Workbench) health.Check {
	c := health.Check{Name: "loop actions"}
	var refused []string
	for _, name := range append(tool.Workers().Names(), "report_loop", "report_check",
		"report_review", "report_lesson", proof.ReportName) {
		if !d.Permissions().Allows("call."+name, name) {
			refused = append(refused, "call."+name)
			c.Required = c.Required || strings.HasPrefix(name, "report_")
		}
	}
	wanted := []string{"exec.path.sh", "exec.path.bash", "exec.path.git", "git.status", "git.diff"}
	wanted = append(wanted, d.Permissions().SkillActions()...)
	for _, stack := range toolchain.Stacks {
		if stack.Registry != "" && d.Project.Shows(stack.Files, nil) != "" {
			wanted = append(wanted, stack.Registry)
		}
	}
	refused = append(refused,
		only(wanted, func(action string) bool { return !d.Permissions().Allows(action, "run_command") })...)
	for _, rule := range d.Permissions().Withheld() {
		if !slices.Contains(refused, rule) {
			refused = append(refused, rule)
		}
	}
	lines := d.Permissions().Refusals()
	if len(refused) > 0 {
		lines = append([]string{
			"nobody is asked during a run, so these would be refused: " + strings.Join(refused, ", "),
		}, lines...)
		c.Remedy = fmt.Sprintf("to allow one, add to .policy.rules in chock.zon: .{ .action = %q, .decision = .allow }",
			refused[0])
	}
	c.On = len(lines) == 0
	c.Detail = cmp.Or(strings.Join(lines, "\n"), "none that a loop needs would be refused")
	return c
}
