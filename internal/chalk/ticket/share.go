package ticket

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/testreport"
	"chock/internal/base/text"
	"chock/internal/checkout"
)

// A shared ticket travels as one ref on the fleet's remote. Its commit holds the run files, and has for parents
// the one before it and all the ticket's work. It is never forced, so of two machines that both think that they
// have the ticket, only one can go on.

func (n Name) ref() string { return "refs/chalk/tickets/" + string(n) }

// ErrTakenOver means that another machine has moved the ticket's ref.
var ErrTakenOver = errors.New("another machine has taken the ticket over")

// sharing is what this process knows of the ref.
type sharing struct {
	// claimed is set if every save is shared, and abort stops the run once another machine has the ticket.
	claimed bool
	abort   context.CancelCauseFunc
	// pushed is the last state that the remote took.
	pushed string
	// sent is the push that carried it.
	sent checkout.Push
}

// sharer sends a ticket's state to a fleet's remote, and fetches it from there.
type sharer struct {
	t *LockedTicket
}

func (l *LockedTicket) sharer() sharer { return sharer{l} }

// share pushes the state, with the work that it names.
func (sh sharer) share() error {
	if !sh.t.State.Shared {
		return nil
	}
	state, _ := json.MarshalIndent(sh.t.State.published(), "", " ") // plain values cannot fail
	if string(state) == sh.t.pushed {
		return nil
	}
	last, err := sh.t.Repo.Here.Commit(sh.t.State.Ticket.ref())
	if err != nil {
		return err
	}
	commit := last
	// Only a run or a person may claim the ticket for this machine. Any other caller just pushes the state as it is.
	if sh.t.claimed || !sh.holds(last, state) {
		if commit, err = sh.commitState(last, state); err != nil {
			return err
		}
	} else if sh.isOnRemote(last) {
		return nil
	}
	push, err := sh.pushRequest(last, commit)
	if err != nil {
		return err
	}
	err = sh.t.Repo.Remotes().sendBy(sh.t.journal.push, sh.t.settings, push)
	if errors.Is(err, errMoved) {
		err = fmt.Errorf("%w; `chalk fleet %s` fetches it", ErrTakenOver, sh.t.State.Epic)
		if sh.t.abort != nil {
			sh.t.abort(err)
		}
	} else if err == nil {
		sh.t.pushed = string(state)
		sh.t.sent = push
	}
	return err
}

// pushRequest describes the push of a commit of the ticket's ref, which was at last.
func (sh sharer) pushRequest(last, commit string) (checkout.Push, error) {
	work := sh.t.State.work()
	if push := sh.t.sent; push.Commit == last && slices.Equal(push.Work, work) { // only the state is new
		push.Commit = commit
		push.Follows = last
		push.Approved = sh.t.State.Approved
		return push, nil
	}
	push, err := sh.t.requester().pushRequest("", sh.t.State.Ticket.ref(), commit)
	push.Work = work
	return push, err
}

// isOnRemote reports whether the fleet's remote has the ticket's ref at a commit. Asking costs far less than a push.
func (sh sharer) isOnRemote(commit string) bool {
	remote, err := sh.t.Repo.Remotes().fleetRemote(sh.t.settings)
	if err != nil {
		return false
	}
	ctx, cancel := transferring(context.Background())
	defer cancel()
	ref := sh.t.State.Ticket.ref()
	refs, _ := sh.t.Repo.AtMain().Here.Pusher().RemoteRefs(ctx, remote, ref) // the push reports a remote that fails
	return refs[ref] == commit
}

// holds reports whether a commit of the ticket's ref has that very state.
func (sh sharer) holds(commit string, state []byte) bool {
	known, _ := sh.t.Repo.files().file(commit, stateFile, testreport.MaxSize)
	return string(known) == string(state)
}

// work lists the commits that another machine needs.
func (s *State) work() []string {
	commits := []string{s.Tip}
	for _, p := range s.After {
		commits = append(commits, p.Commit)
	}
	if d := s.OpenDetention(); d != nil && !d.Withheld {
		commits = append(commits, d.Commit)
	}
	return slices.Compact(slices.Sorted(slices.Values(commits)))
}

func (sh sharer) commitState(last string, state []byte) (string, error) {
	files := map[string]string{stateFile: string(state)}
	// Two machines must never make the same commit.
	message := fmt.Sprintf("%s: %s\n\n%s", sh.t.State.Ticket, sh.t.State.Phase, rand.Text())
	return sh.t.Repo.Here.Refs().Keep(sh.t.State.Ticket.ref(), sh.t.State.Tip, func() (string, error) {
		return sh.t.Repo.Remotes().commitOf(files, message, append([]string{last}, sh.t.State.work()...)...)
	})
}

// fetch takes what another machine has shared. A ticket that is running there is taken only to be run here.
func (sh sharer) fetch(ctx context.Context, toRun bool) error {
	theirs, err := sh.t.Repo.Remotes().receive(ctx, sh.t.settings, sh.t.State.Ticket.ref())
	ours, _ := sh.t.Repo.Here.Commit(sh.t.State.Ticket.ref())
	if err != nil || theirs == "" || sh.t.State.Shared && (sh.t.State.Phase != Closed || sh.t.State.Ended()) &&
		sh.t.Repo.creator().within(theirs, []string{ours}) {
		return err
	}
	s, err := sh.stateIn(theirs)
	if err != nil {
		return notReadyf("%s on the remote cannot be used: %w", sh.t.State.Ticket.ref(), err)
	}
	if !sh.t.State.Shared && sh.t.State.Branch != "" && sh.t.State.Phase != Closed {
		return notReadyf("%s is a ticket of the epic %s, and another ticket here has that name; "+
			"use another clone, or `chalk cleanup --all`", sh.t.State.Ticket, s.Epic)
	}
	if s.Phase == Running && !toRun {
		return nil
	}
	s.Worktree = sh.t.State.Worktree
	earlier := sh.t.State
	sh.t.State = s
	sh.refill(earlier)
	if s.Phase == Running {
		sh.inherit()
	}
	if err := sh.t.restorer().restoreBranches(ctx); err != nil {
		return notReady(err)
	}
	if err := sh.t.save(); err != nil {
		return err
	}
	return sh.t.Repo.Here.Refs().SetRef(sh.t.State.Ticket.ref(), theirs)
}

// stateIn checks what goes on to a command or a path, since anybody who can push may have written it.
func (sh sharer) stateIn(commit string) (*State, error) {
	data, err := sh.t.Repo.files().file(commit, stateFile, testreport.MaxSize)
	if err != nil {
		return nil, err
	}
	s := &State{}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, err
	}
	if s.Format > stateFormat {
		return nil, fmt.Errorf("it is of format %d, and this Chalk knows only %d; upgrade Chalk", s.Format, stateFormat)
	}
	branches := []string{s.Branch}
	ids := append(s.work(), s.Green, s.Pushed, s.From, s.Start, s.Unhooked)
	ids = append(ids, s.Aftermath.commits()...)
	s.Aftermath = s.Aftermath.published()
	s.Merging = nil
	for _, d := range s.Detentions {
		branches = append(branches, d.Branch)
		ids = append(ids, d.Commit, d.From)
	}
	for _, one := range s.Sessions {
		ids = append(ids, one.ID)
	}
	for _, p := range s.Proofs {
		ids = append(ids, p.Commit, p.Judge)
	}
	foreign := func(branch string) bool { name, _ := OfBranch(branch); return name != sh.t.State.Ticket }
	if _, err := ParseName(string(s.Epic)); err != nil || s.Ticket != sh.t.State.Ticket || s.Tip == "" ||
		slices.ContainsFunc(branches, foreign) || !text.Only(strings.Join(ids, ""), "") {
		return nil, errors.New("it names another ticket, or a branch or commit that is not valid")
	}
	return s, nil
}

// inherit takes over from a machine that stopped without a word.
func (sh sharer) inherit() {
	sh.t.infof("taking over from %s, at the last passing loop", text.Line(sh.t.State.Machine))
	sh.t.State.Working = false
	if len(sh.t.State.Sessions) > 0 && sh.t.last().Head == "" && !sh.t.last().Lost {
		sh.t.last().Lost = true
		sh.t.record(sh.t.last())
	}
	sh.t.closer().finishRun(Idle)
}

func (sh sharer) fetchPrior(ctx context.Context, p Prior) error {
	if id, _ := sh.t.Repo.Here.Commit(p.Commit); id != "" {
		return nil
	}
	_, err := sh.t.Repo.Remotes().receive(ctx, sh.t.settings, p.Ticket.ref())
	return err
}

// Collect brings a shared ticket here as it ended, and gives one in detention a worktree.
func (es EpicStore) Collect(ctx context.Context, name Name) error {
	if _, held := es.r.Folder(name).Holder(); held {
		return nil
	}
	t, _, err := es.r.Worker().await(ctx, name)
	if err != nil {
		return err
	}
	defer t.Release()
	if err := t.sharer().fetch(ctx, false); err != nil || !t.State.Shared || t.State.Phase == Closed ||
		t.closer().outcome().Done {
		return err
	}
	return t.assignee().checkOut()
}
