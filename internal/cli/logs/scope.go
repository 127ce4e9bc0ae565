package logs

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/sessionlog"
)

// Store holds every project's logs.
func (a *App) Store() sessionlog.Store { return sessionlog.Store(a.Dirs.Sessions()) }

// Scope returns the key of the current project's logs. If all is set, it returns the key that matches every project.
func (a *App) Scope(all bool) (string, error) {
	if all || a.Project == nil {
		return "", nil
	}
	root, err := a.Project()
	if err != nil {
		return "", exit.Misused(err)
	}
	return config.ProjectKey(root), nil
}

// InScope lists those logs.
func (a *App) InScope(all bool) ([]sessionlog.Ref, error) {
	key, err := a.Scope(all)
	if err != nil {
		return nil, err
	}
	return a.Store().List(key)
}

// Find returns the session that args name. With no arguments, it returns this project's newest.
func (a *App) Find(args []string) (sessionlog.Ref, error) {
	key, err := a.Scope(false)
	if err != nil {
		return sessionlog.Ref{}, err
	}
	if len(args) > 0 && args[0] == "" {
		return sessionlog.Ref{}, exit.Misusef("the session id is empty; `chock sessions` lists them")
	}
	ref, err := a.FindIn(key, strings.Join(args, ""))
	return ref, exit.Misused(err)
}

// FindIn is Find in a given project.
func (a *App) FindIn(project, id string) (sessionlog.Ref, error) {
	if id == "" {
		return a.Store().Newest(project)
	}
	return a.Store().Find(project, id)
}

// findOrFile reads an argument as a file if it can be one, and otherwise as an id.
func (a *App) findOrFile(args []string) (sessionlog.Ref, error) {
	if len(args) == 1 {
		if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
			return sessionlog.RefAt(args[0]), nil
		} else if strings.ContainsAny(args[0], `/\.`) {
			return sessionlog.Ref{}, exit.Misusef("%s is not a log file; give a %s file, or a session's id",
				args[0], sessionlog.Ext)
		}
	}
	return a.Find(args)
}

// offerIDs is for a shell's completion, which has no place to show an error.
func (a *App) offerIDs() (ids []cobra.Completion) {
	var err error
	if a.Dirs, err = config.FindDirs(); err != nil {
		return nil
	}
	refs, _ := a.InScope(false)
	for _, ref := range refs {
		s := ref.Summarize()
		ids = append(ids, cobra.CompletionWithDesc(ref.ID, text.Line(text.Flatten(s.StateText()+": "+s.Title, 60))))
	}
	return ids
}

// summaries describes the sessions in scope, and says so if there are none.
func (a *App) summaries(all bool) ([]sessionlog.Summary, error) {
	refs, err := a.InScope(all)
	summaries := make([]sessionlog.Summary, len(refs))
	for i, ref := range refs {
		summaries[i] = ref.Summarize()
		if a.AddWait != nil {
			a.AddWait(ref, &summaries[i])
		}
		if summaries[i].Problem != "" {
			a.Console.Warn(fmt.Sprintf("the log of session %s is damaged: %s", ref.ID, summaries[i].Problem))
		}
	}
	if len(refs) == 0 && err == nil && !a.JSON {
		a.Console.Info(None("sessions", all || a.Project == nil))
	}
	return summaries, err
}

// None is set if a listing is empty.
func None(things string, all bool) string {
	if all {
		return "there are no " + things
	}
	return "this project has no " + things + "; --all covers every project"
}
