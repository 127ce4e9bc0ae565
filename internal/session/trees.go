package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

const (
	// packsFile, beside the log, holds one git pack for each recorded tree.
	packsFile = "packs"
	maxPack   = 64 << 20
	treeTime  = 30 * time.Second
	// byOthers stands for the project's own programs as the maker of a tree.
	byOthers  = "a server or a dev shell"
	byCommand = "a command"
)

var errTreeTime = fmt.Errorf("git took more than %v to read the files; have it ignore the large ones", treeTime)

// recorder runs calls, and logs the tree that each leaves. A tree is read beside the next request.
type recorder struct {
	*tool.Executor
	s *Session
	// life is the run's, since a tree is wanted even of a turn that was interrupted.
	life    context.Context
	pending *background[*sessionlog.WorkspaceTree]
	tracker *workspace.Tracker
	// gaveUp spares a project that is too slow to read from paying for it after each call.
	warned, gaveUp bool
}

func (s *Session) newRecorder(life context.Context) *recorder {
	return &recorder{Executor: s.tools, s: s, life: life, tracker: s.ws.Git().Trees.NewTracker()}
}

// recordNow logs the files as they are now. By is what the person has just done to them, if anything.
func (r *recorder) recordNow(by string) error {
	if err := r.flush(); r == nil || err != nil {
		return err
	}
	r.start(sessionlog.WorkspaceTree{By: by})
	return r.flush()
}

func (r *recorder) Run(ctx context.Context, call chat.Call) (sessionlog.ToolResult, error) {
	if !tool.Changes(call.Name) {
		return r.Executor.Run(ctx, call)
	}
	if err := r.flush(); err != nil {
		return sessionlog.ToolResult{}, err
	}
	if r.s.hasBackgroundWriters() { // what they did since the last call must not pass for this one's work
		if err := r.recordNow(byOthers); err != nil {
			return sessionlog.ToolResult{}, err
		}
	}
	result, err := r.Executor.Run(ctx, call)
	if err == nil {
		r.start(sessionlog.WorkspaceTree{CallID: call.ID})
	}
	return result, err
}

func (r *recorder) start(event sessionlog.WorkspaceTree) {
	ctx := r.life
	last := r.s.record.tree
	good := r.s.record.goodTree
	gaveUp := r.gaveUp
	r.pending = inBackground(func() (*sessionlog.WorkspaceTree, error) {
		if gaveUp || r.s.ready(ctx) != nil { // a failed checkout is reported elsewhere
			return nil, nil
		}
		limited, cancel := context.WithTimeoutCause(ctx, treeTime, errTreeTime)
		defer cancel()
		now, err := r.tracker.State(limited)
		if err == nil && now == stateOf(last) {
			return nil, nil
		} else if err == nil {
			err = recordTree(limited, r.s.ws, r.tracker, r.s.Ref, now, stateOf(good), &event)
		}
		if err != nil {
			r.tracker.Forget() // the agent may have pruned objects that its index names
		}
		if ctx.Err() != nil && err != nil {
			return nil, nil // the next run looks again
		}
		return &event, err
	})
}

// flush logs the tree that was being read. A project that is not in git has no recorder.
func (r *recorder) flush() error {
	if r == nil || r.pending == nil {
		return nil
	}
	event, err := r.pending.wait(context.Background())
	r.pending = nil
	if event == nil {
		return nil
	}
	if err != nil {
		event.Error, r.gaveUp = text.Valid(text.Brief(err.Error(), 500)), errors.Is(err, errTreeTime)
		if !r.warned {
			r.s.Screen.Warn("the files were not recorded at this point, so it cannot be forked or checked by a replay: " + text.Line(event.Error))
		}
		r.warned = true
	}
	return r.s.log.Append(*event)
}

func stateOf(t sessionlog.WorkspaceTree) workspace.State {
	return workspace.State{Head: t.Head, Tree: t.Tree}
}
