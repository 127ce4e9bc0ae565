package chockcli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/text"
)

// listing gives a command --json.
func (a *app) listing(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

func allFlag(cmd *cobra.Command, all *bool) *cobra.Command {
	cmd.Flags().BoolVar(all, "all", false, "cover every project, not only this one")
	return cmd
}

func (a *app) store() sessionlog.Store { return sessionlog.Store(a.dirs.Sessions()) }

// projectKey names the logs of the project that the person is in, or with all, of every project.
func projectKey(all bool) (string, error) {
	if all {
		return "", nil
	}
	project, _, err := cli.CurrentProject()
	if err != nil {
		return "", misuse(err)
	}
	return config.ProjectKey(project.Root), nil
}

// find returns the session that args name, or with none this project's newest.
func (a *app) find(args []string) (sessionlog.Ref, error) {
	key, err := projectKey(false)
	if err != nil {
		return sessionlog.Ref{}, err
	}
	if len(args) > 0 && args[0] == "" {
		return sessionlog.Ref{}, misusef("the session id is empty; `chock sessions` lists them")
	}
	ref, err := a.findIn(key, strings.Join(args, ""))
	return ref, misuse(err)
}

func (a *app) findIn(project, id string) (sessionlog.Ref, error) {
	if id == "" {
		return a.store().Newest(project)
	}
	return a.store().Find(project, id)
}

// summaries describes the sessions in scope, and says so if there are none.
func (a *app) summaries(all bool) ([]sessionlog.Summary, error) {
	key, err := projectKey(all)
	if err != nil {
		return nil, err
	}
	refs, err := a.store().List(key)
	summaries := make([]sessionlog.Summary, len(refs))
	for i, ref := range refs {
		if summaries[i] = ref.Summarize(); summaries[i].Problem != "" {
			a.console.Warn(fmt.Sprintf("the log of session %s is damaged: %s", ref.ID, summaries[i].Problem))
		}
	}
	if len(refs) == 0 && err == nil && !a.json {
		a.console.Say(none("sessions", all))
	}
	return summaries, err
}

func none(things string, all bool) string {
	if all {
		return "there are no " + things
	}
	return "this project has no " + things + "; --all covers every project"
}

// escaped is stdout for text that the agent may have written.
type escaped struct{ pending []byte }

func (e *escaped) Write(p []byte) (int, error) {
	e.pending = append(e.pending, p...)
	whole := strings.LastIndexByte(string(p), '\n') + 1 // so that no character is split
	if whole == 0 {
		return len(p), nil
	}
	whole += len(e.pending) - len(p)
	_, err := os.Stdout.WriteString(text.Escape(string(e.pending[:whole])))
	e.pending = e.pending[whole:]
	return len(p), err
}
