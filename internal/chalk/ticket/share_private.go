package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"chock/internal/chalk/lesson"
	"chock/internal/checkout"
)

// published returns the state as a fleet's ref may hold it. Anyone who can fetch reads that, so what tests, agents
// and people wrote is left out, and travels through the lesson store.
func (s *State) published() State {
	own := *s
	own.Worktree = ""
	own.Intake = s.Intake.published()
	own.Aftermath = s.Aftermath.published()
	own.Merging = nil
	own.Detail = headline(s.Detail)
	if s.Review != nil && (len(s.Review.Findings) > 0 || s.Review.Fault != "") {
		own.Review = nil
	}
	own.Sessions = slices.Clone(s.Sessions)
	for i, one := range own.Sessions {
		own.Sessions[i].Failure = headline(one.Failure)
		own.Sessions[i].Pending = ""
		own.Sessions[i].Failing = nil
		own.Sessions[i].Opinion = nil
		if one.Commit == "" { // the words of an attempt that passed are in its commit, and are meant for the request
			own.Sessions[i].Summary = ""
			own.Sessions[i].Caveats = nil
		}
	}
	own.Detentions = slices.Clone(s.Detentions)
	for i, d := range own.Detentions {
		l := d.Lesson
		d.Lesson = lesson.Lesson{
			ID:          l.ID,
			State:       l.State,
			Repository:  l.Repository,
			Ticket:      l.Ticket,
			Created:     l.Created,
			Reason:      headline(l.Reason),
			Fingerprint: l.Fingerprint,
		}
		d.Unsaved = false
		if l.Reason == blockerReason {
			d.Next = "" // that text is the agent's own
		}
		own.Detentions[i] = d
	}
	return own
}

// headline cuts a reason before anything that it may quote.
func headline(reason string) string {
	reason, _, _ = strings.Cut(reason, "\n")
	if before, _, quotes := strings.Cut(reason, ": "); quotes {
		return before + strings.Repeat(")", max(strings.Count(before, "(")-strings.Count(before, ")"), 0))
	}
	return reason
}

// refill puts back what published left out, from the state that was here before or from the store.
func (sh sharer) refill(earlier *State) {
	for i := range sh.t.State.Detentions {
		d := &sh.t.State.Detentions[i]
		same := func(l lesson.Lesson) bool { return l.ID == d.Lesson.ID && l.State == d.Lesson.State }
		if at := slices.IndexFunc(earlier.Detentions, func(e Detention) bool { return same(e.Lesson) }); at >= 0 {
			d.Lesson = earlier.Detentions[at].Lesson
			d.Unsaved = earlier.Detentions[at].Unsaved
		} else if stored, err := sh.t.Repo.Store.Get(d.Lesson.ID); err == nil && same(stored) {
			d.Lesson = stored
		}
		if d.Next == "" {
			d.Next = blocker(d.Lesson.Output).next
		}
	}
	sh.refillOpinions(earlier)
	if earlier.Intake != nil && earlier.Issue() == sh.t.State.Issue() {
		sh.t.State.Intake = earlier.Intake
	}
	if earlier.Review != nil && sh.t.State.Review == nil && earlier.Review.Commit == sh.t.State.Tip {
		sh.t.State.Review = earlier.Review
	}
}

func (sh sharer) refillOpinions(earlier *State) {
	sessions := sh.t.State.Sessions
	first := slices.IndexFunc(sessions, func(one Session) bool { return one.Kind == Judging })
	if first < 0 {
		return
	}
	records, _ := sh.t.Repo.Store.Records(sessions[first].Started()) // without them, a request lacks only the reasons
	stored := &State{}
	for _, record := range records {
		var one Session
		if record.Ticket == string(sh.t.State.Ticket) && json.Unmarshal(record.Body, &one) == nil {
			stored.Sessions = append(stored.Sessions, one)
		}
	}
	for i, one := range sessions {
		sessions[i].Opinion = cmp.Or(earlier.opinionOf(one.ID), stored.opinionOf(one.ID))
	}
}

// checkShareable reports whether parked work, which has passed no check, may go to the fleet's remote.
func (sh sharer) checkShareable(ctx context.Context, commit string) bool {
	if commit == sh.t.State.Tip {
		return true
	}
	remote, err := sh.t.Repo.Remotes().fleetRemote(sh.t.settings)
	if err != nil {
		return false
	}
	if sh.t.hooks.Has("pre-commit") {
		err = sh.t.committer().runHookCommand(ctx, commit, func(g *grader) error {
			_, err := sh.t.committer().hookCommit(ctx, g, commit)
			return err
		})
	}
	p, requestErr := sh.t.requester().pushRequest(remote, sh.t.State.Ticket.ref(), commit)
	if err != nil || requestErr != nil || sh.t.Repo.Remotes().complete(&p) != nil {
		return false
	}
	// If the remote does not answer, the push that follows is checked all the same.
	_, refused := errors.AsType[*checkout.PushRefused](sh.t.Repo.AtMain().Here.Pusher().CheckPush(ctx, p))
	return !refused
}

// removeFleetRefs deletes the refs of each epic whose tickets have all been cleaned up here.
func (s *Sweep) removeFleetRefs(ctx context.Context) (err error) {
	r := s.repo
	epics := map[Name][]Name{}
	busy := map[Name]bool{}
	for _, name := range r.Names() {
		state, loadErr := r.Folder(name).Load()
		if loadErr != nil || !state.Shared {
			continue
		}
		if known, _ := r.Here.Commit(name.ref()); known != "" {
			epics[state.Epic] = append(epics[state.Epic], name)
		}
		busy[state.Epic] = busy[state.Epic] || state.Phase != Closed && state.Phase != Merged
	}
	for epic, tickets := range epics {
		if !busy[epic] {
			err = errors.Join(err, s.removeEpicRefs(ctx, epic, tickets))
		}
	}
	return err
}

func (s *Sweep) removeEpicRefs(ctx context.Context, epic Name, closed []Name) error {
	r := s.repo
	remote, err := r.Remotes().fleetRemote(s.settings)
	if err != nil {
		return err
	}
	theirs, err := r.AtMain().Here.Pusher().RemoteRefs(ctx, remote, "refs/chalk/*")
	if err != nil {
		return err
	}
	posted, err := r.Epics().FetchPosted(ctx, s.settings, epic, "")
	if err != nil {
		return err
	}
	var plan struct {
		Workstreams []struct {
			Ticket Name `json:"ticket"`
		} `json:"workstreams"`
	}
	_ = json.Unmarshal(posted.Plan, &plan) // without a plan, the tickets that are known here are all there is
	tickets := slices.Clone(closed)
	for _, w := range plan.Workstreams {
		tickets = append(tickets, w.Ticket)
	}
	var refs []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(tickets))) {
		ours, _ := r.Here.Commit(name.ref())
		if at := theirs[name.ref()]; at != "" && (at != ours || !slices.Contains(closed, name)) {
			r.Out.Info("kept the refs of " + string(epic) + " on the fleet's remote, because " + string(name) +
				" went on elsewhere")
			return nil
		}
		refs = append(refs, name.ref())
	}
	refs = append(refs, epic.epicRef())
	for _, ref := range refs {
		if theirs[ref] == "" {
			continue
		}
		if err := r.Remotes().pushTo(ctx, checkout.Push{Remote: remote, Ref: ref, Replaces: theirs[ref]}); err != nil {
			return err
		}
	}
	r.Out.Info("removed the refs of " + string(epic) + " from the fleet's remote")
	for _, ref := range slices.Clone(refs) {
		refs = append(refs, seenAs(ref))
	}
	return r.Here.Refs().DeleteRefs(refs...)
}
