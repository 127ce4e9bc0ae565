package ticket

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"chock/internal/base/fsutil"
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
	// claimed says that every save is shared, and abort stops the run once another machine has the ticket.
	claimed bool
	abort   context.CancelCauseFunc
	// pushed is the last state that the remote took.
	pushed string
}

// share pushes the state, with the work that it names.
func (t *LockedTicket) share() error {
	if !t.State.Shared {
		return nil
	}
	state, _ := json.MarshalIndent(t.State.published(), "", " ") // plain values cannot fail
	if string(state) == t.pushed {
		return nil
	}
	commit, err := t.Repo.Here.Commit(t.State.Ticket.ref())
	// Only a run or a person says that the ticket is here. All else sends what there is.
	if known, _ := t.Repo.file(commit, stateFile, testreport.MaxSize); err == nil && (t.claimed || string(known) != string(state)) {
		commit, err = t.commitState(commit, state)
	}
	var push checkout.Push
	if err == nil {
		push, err = t.pushRequest("", t.State.Ticket.ref(), commit)
	}
	push.Work = t.State.work()
	if err == nil {
		err = t.Repo.send(t.settings, push)
	}
	if errors.Is(err, errMoved) {
		err = fmt.Errorf("%w; `chalk fleet %s` fetches it", ErrTakenOver, t.State.Epic)
		if t.abort != nil {
			t.abort(err)
		}
	} else if err == nil {
		t.pushed = string(state)
	}
	return err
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

func (t *LockedTicket) commitState(last string, state []byte) (string, error) {
	files := map[string]string{stateFile: string(state)}
	if baseline, err := os.ReadFile(t.folder.path(baselineFile)); err == nil {
		files[baselineFile] = string(baseline)
	}
	// Two machines must never make the same commit.
	message := fmt.Sprintf("%s: %s\n\n%s", t.State.Ticket, t.State.Phase, rand.Text())
	return t.Repo.Here.Keep(t.State.Ticket.ref(), t.State.Tip, func() (string, error) {
		return t.Repo.commitOf(files, message, append([]string{last}, t.State.work()...)...)
	})
}

// fetch takes what another machine has shared. A ticket that is running there is taken only to be run here.
func (t *LockedTicket) fetch(ctx context.Context, toRun bool) error {
	theirs, err := t.Repo.receive(ctx, t.settings, t.State.Ticket.ref())
	ours, _ := t.Repo.Here.Commit(t.State.Ticket.ref())
	if err != nil || theirs == "" || t.State.Shared && t.State.Phase != Closed && t.Repo.within(theirs, []string{ours}) {
		return err
	}
	s, err := t.stateIn(theirs)
	if err != nil {
		return notReadyf("%s on the remote cannot be used: %w", t.State.Ticket.ref(), err)
	}
	if !t.State.Shared && t.State.Branch != "" && t.State.Phase != Closed {
		return notReadyf("%s is a ticket of the epic %s, and another ticket here has that name; use another clone, or `chalk cleanup --all`", t.State.Ticket, s.Epic)
	}
	if s.Phase == Running && !toRun {
		return nil
	}
	s.Worktree = t.State.Worktree
	earlier := t.State
	t.State = s
	t.refill(earlier)
	if s.Phase == Running {
		t.inherit()
	}
	baseline, err := t.Repo.file(theirs, baselineFile, testreport.MaxSize)
	if err != nil {
		return err
	}
	if baseline != nil {
		if err := fsutil.WritePrivate(t.folder.path(baselineFile), string(baseline)); err != nil {
			return err
		}
	}
	if err := t.restoreBranches(ctx); err != nil {
		return notReady(err)
	}
	if err := t.save(); err != nil {
		return err
	}
	return t.Repo.Here.SetRef(t.State.Ticket.ref(), theirs)
}

// stateIn checks what goes on to a command or a path, since anybody who can push may have written it.
func (t *LockedTicket) stateIn(commit string) (*State, error) {
	data, err := t.Repo.file(commit, stateFile, testreport.MaxSize)
	s := &State{}
	if err := cmp.Or(err, json.Unmarshal(data, s)); err != nil {
		return nil, err
	}
	if s.Format > stateFormat {
		return nil, fmt.Errorf("it is of format %d, and this Chalk knows only %d; upgrade Chalk", s.Format, stateFormat)
	}
	branches, ids := []string{s.Branch}, append(s.work(), s.Green, s.Pushed, s.From, s.Start, s.Unhooked)
	for _, d := range s.Detentions {
		branches = append(branches, d.Branch)
		ids = append(ids, d.Commit, d.From)
	}
	for _, one := range s.Sessions {
		ids = append(ids, one.ID)
	}
	foreign := func(branch string) bool { name, _ := OfBranch(branch); return name != t.State.Ticket }
	if _, err := ParseName(string(s.Epic)); err != nil || s.Ticket != t.State.Ticket || s.Tip == "" || slices.ContainsFunc(branches, foreign) || !text.Only(strings.Join(ids, ""), "") {
		return nil, errors.New("it names another ticket, or what is no branch or commit")
	}
	return s, nil
}

// inherit takes over from a machine that stopped without a word.
func (t *LockedTicket) inherit() {
	t.infof("taking over from %s, at the last passing loop", text.Line(t.State.Machine))
	t.State.Working = false
	if len(t.State.Sessions) > 0 && t.last().Head == "" && !t.last().Lost {
		t.last().Lost = true
		t.record()
	}
	t.rest(Idle)
}

func (t *LockedTicket) fetchPrior(ctx context.Context, p Prior) error {
	if id, _ := t.Repo.Here.Commit(p.Commit); id != "" {
		return nil
	}
	_, err := t.Repo.receive(ctx, t.settings, p.Ticket.ref())
	return err
}

// Collect brings a shared ticket here as it ended, and gives one in detention a worktree.
func (r *Repo) Collect(ctx context.Context, name Name) error {
	if _, held := r.Folder(name).Holder(); held {
		return nil
	}
	t, _, err := r.await(ctx, name)
	if err != nil {
		return err
	}
	defer t.Release()
	if err := t.fetch(ctx, false); err != nil || !t.State.Shared || t.State.Phase == Closed || t.outcome().Done {
		return err
	}
	return t.checkOut()
}
