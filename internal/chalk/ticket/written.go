package ticket

import (
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/chalk/checklist"
)

// writtenSpec returns the spec as people wrote it, from the one at the tip. An agent may edit that file, and must not
// give itself leave there. The history tells whose each edit is, so this holds on any machine and in any later run.
func (pp preparer) writtenSpec(atTip checklist.Spec) (checklist.Spec, error) {
	s := pp.t.State
	from, err := pp.ownStart()
	if err != nil {
		return atTip, err
	}
	log, err := pp.t.Repo.Here.Input(git.Revisions(s.Tip, from), "log", "--stdin", "--no-show-signature", "-z",
		"--no-merges", "--topo-order", "--reverse", "--no-follow", "--format=%H %B", "--", s.Ticket.Spec())
	if err != nil {
		return atTip, err
	}
	commits := git.SplitZ(log)
	if !slices.ContainsFunc(commits, s.byAgent) {
		return atTip, nil
	}
	written := ""
	var rubric checklist.Rubric
	for i, commit := range commits {
		id, _, _ := strings.Cut(commit, " ")
		if i > 0 && s.byAgent(commit) {
			continue
		}
		// A commit that adds, removes or spoils the file has an empty spec on one side.
		before, _ := pp.t.Repo.files().specIn(id+"^", s.Ticket)
		if i == 0 {
			written = before.WithoutRubric()
			rubric = before.Rubric
		}
		if !s.byAgent(commit) {
			after, _ := pp.t.Repo.files().specIn(id, s.Ticket)
			written = checklist.Revise(written, before.WithoutRubric(), after.WithoutRubric())
			rubric = rubric.Revise(before.Rubric, after.Rubric)
		}
	}
	return checklist.Parse([]byte(rubric.FrontMatter() + written))
}

// byAgent takes a commit's id and message. The message outlasts a rebase, and the id a hook that rewrites the message.
func (s *State) byAgent(commit string) bool {
	id, message, _ := strings.Cut(commit, " ")
	subject, _, _ := strings.Cut(message, "\n")
	return len(git.Sessions(message)) > 0 && !s.isDraft(message) ||
		strings.Contains(subject, parkSubject) ||
		slices.ContainsFunc(s.Sessions, func(one Session) bool { return one.Commit == id })
}
