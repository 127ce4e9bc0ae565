package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/runenv"
	"chock/internal/session/home"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// This file has both ends of an apply for a session that runs on another machine than the person's checkout.

// Home is the machine that has the checkout, as a session on a host reaches it.
type Home interface {
	// Apply waits until that machine has answered a request. Meanwhile it serves the machine from the Host.
	Apply(context.Context, home.Request, home.Host) (home.Result, error)
}

// OpenHome returns this machine's side of the session with an id, and keeps its records in dir. Model is the one that
// the rules are read for. Of the options it reads the project, the settings, the rules, the delivery and the clients.
func OpenHome(o Options, id, dir, model string) (*home.Home, error) {
	rules, p, err := loadPolicy(o, nil)
	if err != nil {
		return nil, err
	}
	if err := runenv.Survey(o.Dirs, o.Operator, o.Project, p.settings); err != nil {
		return nil, err
	}
	if err := errors.Join(o.Project.Claim(o.Dirs), o.Project.LoadGranted(o.Dirs, nil)); err != nil {
		return nil, err
	}
	return home.Open(home.Config{
		Dir:      dir,
		ID:       id,
		Project:  o.Project,
		Policy:   p.policy,
		Model:    model,
		Save:     func(action string) { saveRule(o, rules.Repository, action) },
		Mode:     cmp.Or(o.Delivery.Mode, p.settings.Apply.Mode),
		Base:     o.Delivery.Base,
		Branch:   o.Delivery.Branch,
		Audited:  len(o.Operator.Bundles) > 0,
		Screen:   o.Screen,
		Approver: o.Approver,
	})
}

// errCaughtUp means that the log has learned of an earlier apply, so that what is to be offered may have changed.
var errCaughtUp = errors.New("an earlier apply had arrived")

// request describes some work for the person's machine. The result may be nil.
func (ap *applier) request(kind home.Kind, work workspace.Work, result *sessionlog.ProofResult) home.Request {
	return home.Request{Kind: kind, Work: work, Terms: ap.terms(result), Evidence: ap.s.checker.statement(result)}
}

// sendHome has the person's machine answer a request, and logs what happened there.
func (ap *applier) sendHome(ctx context.Context, r home.Request) (result home.Result, err error) {
	s := ap.s
	r.Reconsider = ap.reconsider
	r.Origin = s.ws.Origin
	r.Copied = s.ws.Git().Commits.Copied()
	r.Past = s.record.Past()
	r.Heard = s.record.Arrivals
	r.Audited = s.ws.Traced
	r.Decisions = map[string]policy.Decision{}
	for _, action := range home.Actions {
		r.Decisions[action] = s.gate.Decide(approval.Question{Action: action}).Decision
	}
	if s.ws.Snapshot != "" {
		if r.SnapshotTree, err = s.Project.Run("rev-parse", s.ws.Snapshot+"^{tree}"); err != nil {
			return result, err
		}
	}
	host := &openRequest{Source: s.ws.Source(), ap: ap}
	result, err = s.Home.Apply(ctx, r, host)
	gap := host.close()
	if err != nil {
		return result, err
	}
	// What has happened at home is logged even after an interrupt.
	if err := ap.logFromHome(context.WithoutCancel(ctx), result.Events); err != nil {
		return result, err
	}
	if err := s.ws.Git().Remotes.NotePushes(result.Pushes); err != nil {
		return result, err
	}
	if result.Again && s.record.Arrivals > r.Heard {
		return result, errCaughtUp
	}
	if gap != nil && result.Failure != "" { // the exit code depends on its type
		return result, gap
	}
	return result, result.Err()
}

// insistAtHome is sendHome for a request that an earlier apply does not change.
func (ap *applier) insistAtHome(ctx context.Context, r home.Request) (home.Result, error) {
	for {
		if result, err := ap.sendHome(ctx, r); !errors.Is(err, errCaughtUp) {
			return result, err
		}
	}
}

// openRequest serves the person's machine while the session's own goroutine waits for its result.
type openRequest struct {
	workspace.Source
	ap *applier

	mu     sync.Mutex
	closed bool
	// gap is why the last call could not get the log to a required sink.
	gap error
}

// Call implements home.Host.
func (r *openRequest) Call(ctx context.Context, call home.Call) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return "", errors.New("the session no longer waits for that answer")
	}
	if call.Hook != nil {
		return r.ap.s.ws.RunHook(ctx, *call.Hook)
	}
	if err := r.ap.logFromHome(ctx, call.Events); err != nil {
		return "", err
	}
	r.gap = r.ap.s.sinks.hold(ctx)
	return "", r.gap
}

func (r *openRequest) close() (gap error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.gap
}

func (ap *applier) logFromHome(ctx context.Context, events []home.Event) error {
	s := ap.s
	for _, event := range events {
		if a := event.Apply; a != nil && a.Snapshot != "" { // that snapshot is only in the person's repository
			if err := s.ws.Git().Commits.NoteFilesTaken(ctx, a.Head); err != nil {
				return fmt.Errorf("your files have the work, but the workspace cannot note that: %w", err)
			}
			a.Snapshot = s.ws.Snapshot
		}
		if body := event.Body(); body != nil {
			if err := s.log.Append(body); err != nil {
				return err
			}
		}
	}
	return nil
}

// saveRule stores a rule that allows an action in a repository.
func saveRule(o Options, repo config.Repository, action string) {
	if err := o.Dirs.SaveAllow(repo, action); err != nil {
		o.Screen.Warn("the rule was not saved, so the yes holds for this session only: " + text.Line(err.Error()))
	} else {
		o.Screen.Info("saved in " + o.Dirs.SavedRulesFile(repo))
	}
}
