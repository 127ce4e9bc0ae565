package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"chock/internal/base/text"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// treeTime bounds how long reading one tree may take.
const treeTime = 30 * time.Second

// treeGrace is how long the reading may go on once the run is stopped. Without its tree, the next run could not tell a
// call's commit from one that was made by hand.
const treeGrace = 2 * time.Second

var errTreeTime = fmt.Errorf("git took more than %v to read the files; have it ignore the large ones", treeTime)

// recorder logs the files that each call leaves. It reads them while the next request is under way.
type recorder struct {
	s *Session
	// life is the run's context, since a tree is wanted even of a turn that was interrupted.
	life    context.Context
	pending *background[*sessionlog.WorkspaceTree]
	tracker *workspace.Tracker
	warned  bool
	// gaveUp spares a project that is too slow to read from paying for that after each call.
	gaveUp bool
	// hooked is set if hooks have run since the files were last read.
	hooked bool
}

// newRecorder returns nil if the workspace cannot record trees.
func newRecorder(life context.Context, s *Session) *recorder {
	git := s.ws.Git()
	if git == nil {
		return nil
	}
	return &recorder{s: s, life: life, tracker: git.Trees.NewTracker()}
}

// recordNow logs the files as they are now. By is what the person has just done to them, if anything.
func (r *recorder) recordNow(by string) error {
	if err := r.flush(); r == nil || err != nil {
		return err
	}
	r.start(sessionlog.WorkspaceTree{By: by})
	return r.flush()
}

func (r *recorder) start(event sessionlog.WorkspaceTree) {
	ctx := r.life
	last := r.s.record.Tree
	good := r.s.record.GoodTree
	gaveUp := r.gaveUp
	r.pending = inBackground(func() (*sessionlog.WorkspaceTree, error) {
		if gaveUp || r.s.ready(ctx) != nil { // a failed checkout is reported elsewhere
			return nil, nil
		}
		limited, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), treeTime, errTreeTime)
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(treeGrace, cancel) })()
		now, err := r.tracker.State(limited)
		if err == nil && now == history.StateOf(last) {
			return nil, nil
		} else if err == nil {
			err = history.RecordTree(limited, r.s.ws, r.tracker, r.s.Ref, now, history.StateOf(good), &event)
		}
		if err != nil {
			r.tracker.Forget() // the agent may have pruned objects of the last tree
		}
		if ctx.Err() != nil && err != nil {
			return nil, nil // the next run looks again
		}
		return &event, err
	})
}

// beforeHooks finishes reading the files, so that what hooks change next is not taken for a call's work.
// A call's own tree is not logged here, because it belongs after the call's result.
func (r *recorder) beforeHooks() error {
	if r == nil {
		return nil
	}
	if r.pending == nil && !r.hooked && r.s.record.Tree == (sessionlog.WorkspaceTree{}) {
		if err := r.recordNow(""); err != nil {
			return err
		}
	}
	if r.pending != nil {
		_, _ = r.pending.wait(context.Background()) // flush reports a failure
	}
	r.hooked = true
	return nil
}

// flush logs the tree that was being read, and what hooks have changed since. A project that is not in git has no
// recorder.
func (r *recorder) flush() error {
	if r == nil {
		return nil
	}
	if err := r.logPending(); err != nil || !r.hooked {
		return err
	}
	r.hooked = false
	r.start(sessionlog.WorkspaceTree{By: history.ByHook})
	return r.logPending()
}

func (r *recorder) logPending() error {
	if r.pending == nil {
		return nil
	}
	event, err := r.pending.wait(context.Background())
	r.pending = nil
	if event == nil {
		return nil
	}
	if err != nil {
		event.Error = text.Valid(text.Truncate(err.Error(), 500))
		r.gaveUp = errors.Is(err, errTreeTime)
		if !r.warned {
			r.s.Screen.Warn("the files were not recorded at this point, " +
				"so it cannot be forked or checked by a replay: " + text.Line(event.Error))
		}
		r.warned = true
	}
	return r.s.log.Append(*event)
}

// finalTree returns the tree of the files, once nothing changes them any more. It returns "" if that is not known, and
// in a small project, where git reads every file sooner than the tracker finds the changed ones.
func (r *recorder) finalTree() string {
	if r == nil || r.warned || !r.s.Project.Large() {
		return ""
	}
	stopped := time.Now()
	r.tracker.Rescan()
	if r.pending != nil {
		if _, err := r.pending.wait(context.Background()); err != nil { // flush reports it
			return ""
		}
	}
	limited, cancel := context.WithTimeoutCause(r.life, treeTime, errTreeTime)
	defer cancel()
	now, err := r.tracker.StateSince(limited, stopped)
	if err != nil {
		return "" // the caller then reads the files itself, and reports what is wrong
	}
	return now.Tree
}

// hasBackgroundWriters reports whether the project has programs of its own running between the model's calls.
func (s *Session) hasBackgroundWriters() bool {
	return len(s.grants.Servers) > 0 || s.env.Nix != nil && s.env.Nix.Shell != ""
}
