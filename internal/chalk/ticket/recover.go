package ticket

import (
	"context"

	"chock/internal/sessionlog"
)

// Recover parks the work of every run that died without a word.
func (r *Repo) Recover(ctx context.Context) {
	for _, name := range r.Names() {
		if s, err := r.Folder(name).Load(); err == nil && s.Phase == Running {
			if t, err := r.at(s.Worktree).lock(name, nil, 0); err == nil { // else it is alive
				t.recover(ctx)
				t.Release()
			}
		}
	}
}

func (t *LockedTicket) recover(ctx context.Context) {
	if t.State.Phase != Running {
		return
	}
	if err := t.Repo.Here.Recover(ctx); err != nil { // parking reads the branch, which a landing may still be moving
		t.Repo.Out.Warn(err.Error())
		return
	}
	if len(t.State.Sessions) > 0 && t.last().Head == "" {
		log := t.Repo.logOf(t.last().ID)
		chain, _ := sessionlog.ScanFile(log.Path, func(sessionlog.Event) {}) // a damaged log shows in `chock sessions`
		t.last().Head, t.last().Totals = chain.Head.Hash(), log.Tree().Total
		t.record()
	}
	t.park(context.WithoutCancel(ctx), killed(), false)
	t.end(ctx, nil)
}
