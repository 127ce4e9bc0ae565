package ticket

import (
	"context"

	"chock/internal/sessionlog"
)

// Recover parks the work of every run that died without a word.
func (r *Repo) Recover(ctx context.Context) {
	for _, name := range r.Names() {
		if s, err := r.Folder(name).Load(); err == nil && s.Phase == Running {
			if t, err := r.at(s.Worktree).hold(name, nil, 0); err == nil { // else it is alive
				t.recover(ctx)
				t.Release()
			}
		}
	}
}

func (t *Held) recover(ctx context.Context) {
	if t.Phase != Running {
		return
	}
	if err := t.Here.Recover(ctx); err != nil { // parking reads the branch, which a landing may still be moving
		t.Voice.Warn(err.Error())
		return
	}
	if len(t.Sessions) > 0 && t.last().Head == "" {
		log := t.logOf(t.last().ID)
		chain, _ := sessionlog.ScanFile(log.Path, func(sessionlog.Event) {}) // a damaged log shows in `chock sessions`
		t.last().Head, t.last().Totals = chain.Head.Hash(), log.Summarize().Totals
		t.record()
	}
	t.park(context.WithoutCancel(ctx), killed(), false)
	t.end(ctx, nil)
}
