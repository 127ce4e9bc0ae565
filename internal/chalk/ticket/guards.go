package ticket

import (
	"errors"
	"fmt"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/workspace"
)

// inspect reads the attempt's spec, and lists what it did that no green rubric excuses.
// An error is a failure of git, for which the attempt is not to blame.
func (r *run) inspect(
	work workspace.Capture,
) (spec checklist.Spec, change checklist.Change, offences []string, _ error) {
	if settings := only(work.Changed, r.ticket.preparer().isSetting); len(settings) > 0 {
		offences = append(offences, "changed "+text.ListSome(settings))
	}
	// The hooks that judge an attempt are not the attempt's to change, unless the person's spec names their file.
	unnamed := func(file string) bool { return !strings.Contains(r.written.Source, file) }
	if files := only(r.ticket.committer().hookFiles(work.Changed), unnamed); len(files) > 0 {
		offences = append(offences, "changed the project's hooks, in "+text.ListSome(files))
	}
	for _, leak := range work.Leaks {
		offences = append(offences, "left a secret that may not be committed: "+leak)
	}
	for _, unfit := range work.Unfit {
		offences = append(offences, "left what cannot be committed: "+unfit)
	}
	spec, err := r.ticket.Repo.files().specIn(work.Tree, r.ticket.State.Ticket)
	if _, fromGit := errors.AsType[*git.Error](err); fromGit {
		return spec, change, nil, err
	}
	if err != nil {
		return spec, change, append(offences, "spoiled the spec: "+err.Error()), nil
	}
	if spec.Rubric != r.spec.Rubric {
		offences = append(offences, "changed the rubric or the folder in the spec's front matter")
	}
	change = spec.Since(r.spec)
	return spec, change, append(offences, describeBrokenSpec(change)...), nil
}

func describeBrokenSpec(change checklist.Change) (offences []string) {
	if len(change.Removed) > 0 {
		offences = append(offences,
			fmt.Sprintf("removed or reworded the checkpoint %q", text.Flatten(change.Removed[0], 120)))
	}
	if len(change.Unticked) > 0 {
		offences = append(offences, fmt.Sprintf("unticked the checkpoint %q", text.Flatten(change.Unticked[0], 120)))
	}
	return offences
}
