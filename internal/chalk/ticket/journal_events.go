package ticket

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/proof"
	"chock/internal/sessionlog"
)

func (j *journal) addRubric(commit string, run proof.Run) error {
	return j.add(sessionlog.TicketRubric{
		Commit:   commit,
		Command:  text.Valid(j.t.settings.TestCmd),
		Passed:   run.Green(),
		ExitCode: run.ExitCode,
		TimedOut: run.TimedOut,
		Counts:   sessionlog.TestCounts(run.Counts()),
	})
}

// addNote records a person's note, without any secret that the project has been granted.
func (j *journal) addNote(note, author, branch, commit string) error {
	main := j.t.Repo.Here.AtMain()
	if err := main.LoadGranted(j.t.Repo.Dirs, nil); err != nil {
		return err
	}
	secrets, err := main.Granted.Search(strings.NewReader(note))
	if err != nil {
		return err
	}
	note = text.Valid(text.Cut(secret.NewSet(secrets).Mask(note), MaxNote))
	return j.add(sessionlog.TicketNote{Note: note, Author: text.Valid(author), Branch: branch, Commit: commit})
}

func (j *journal) addRequest(isNew bool) error {
	s := j.t.State
	return j.add(sessionlog.TicketRequest{
		URL:    text.Valid(s.Request.URL),
		Branch: s.Ticket.Branch(),
		Base:   text.Valid(s.Base),
		Commit: s.Tip,
		Opened: isNew,
	})
}

// push records a push, makes it once the required sinks have that record, and then records how it went.
func (j *journal) push(ctx context.Context, p checkout.Push) error {
	if err := j.add(); err != nil { // which reads what the log has named
		return err
	}
	event, err := j.describePush(p)
	if err != nil {
		return err
	}
	if err := j.add(event); err != nil {
		return err
	}
	if err = j.hold(ctx); err == nil {
		err = j.t.Repo.Remotes().pushTo(ctx, p)
	}
	_, onlyNotes := errors.AsType[*checkout.NotesError](err)
	pushed := sessionlog.TicketPushed{Ref: p.Ref, Commit: p.Commit, Failed: err != nil && !onlyNotes}
	logErr := j.add(append(refusalEvents(p, err), pushed)...)
	if logErr != nil { // the caller must still learn whether the push happened, and the next record fails too
		j.t.Repo.Out.Warn(logErr.Error())
	}
	return err
}

func (j *journal) describePush(p checkout.Push) (sessionlog.TicketPush, error) {
	event := sessionlog.TicketPush{Ref: p.Ref, Commit: p.Commit, Forced: p.Replaces != ""}
	settings, err := j.t.Repo.Here.AtMain().Settings()
	if err != nil {
		return event, err
	}
	remote := settings.Describe(p.Remote)
	event.Remote = text.Valid(remote.Name)
	event.URL = text.Valid(remote.URL)
	if p.Follows != "" { // the push before it has named all of the work
		return event, nil
	}
	heads := p.Work
	if len(heads) == 0 {
		heads = []string{p.Commit}
	}
	// The ticket's own commits are those that its base lacks.
	revisions := strings.Join(heads, "\n") + "\n"
	tips, err := j.t.Repo.Remotes().tips(j.t.State.Base)
	if err != nil {
		return event, err
	}
	for _, base := range append(tips, j.t.State.Start) {
		if base != "" {
			revisions += "^" + base + "\n"
		}
	}
	log, err := j.t.Repo.Here.Input(revisions, "log", "--stdin", "--ignore-missing", "--no-show-signature", "-z",
		"--reverse", "--format=%H %B")
	for _, commit := range git.SplitZ(log) {
		id, message, _ := strings.Cut(commit, " ")
		if len(p.Work) == 0 || !j.named[mention{p.Ref, id}] { // a fleet's ref is pushed at every step
			event.Commits = append(event.Commits, sessionlog.TicketCommit{Commit: id, Sessions: sessionsOf(message)})
		}
	}
	return event, err
}

// sessionsOf returns the sessions that a commit's trailers name, without anything that cannot be a session's id.
func sessionsOf(message string) []string {
	return slices.DeleteFunc(git.Sessions(message), func(id string) bool { return !text.Only(id, "") })
}
