package ticket

import (
	"context"

	"chock/internal/sessionlog"
)

// Recover parks the work of every run that died without a word.
func (r *Repo) Recover(ctx context.Context) {
	for _, name := range r.Names() {
		if s, err := r.Folder(name).Load(); err == nil && s.Phase == Running {
			if t, err := r.at(s.Worktree).lock(name, nil, 0); err == nil { // otherwise the run is still alive
				t.restorer().recover(ctx)
				t.Release()
			}
		}
	}
}

// restorer repairs what a killed run left behind.
type restorer struct {
	t *LockedTicket
}

func (l *LockedTicket) restorer() restorer { return restorer{l} }

func (rs restorer) recover(ctx context.Context) {
	if rs.t.State.Phase != Running {
		// Office hours have a session, and are no run. A session with a head has been counted.
		if len(rs.t.State.Sessions) > 0 && rs.t.last().Pending != "" && rs.t.last().Head == "" {
			rs.countLastSession()
		}
		return
	}
	if err := rs.t.Repo.Here.Recover(ctx); err != nil { // parking reads the branch, which a landing may still be moving
		rs.t.Repo.Out.Warn(err.Error())
		return
	}
	rs.countLastSession()
	rs.t.parker().park(context.WithoutCancel(ctx), killed(), false)
	rs.t.closer().end(ctx, nil)
}

// countLastSession reads what a killed session spent from its log.
func (rs restorer) countLastSession() {
	if len(rs.t.State.Sessions) > 0 && rs.t.last().Head == "" {
		log := rs.t.Repo.logOf(rs.t.last().ID)
		chain, _ := sessionlog.ScanFile(log.Path, func(sessionlog.Event) {}) // a damaged log shows in `chock sessions`
		rs.t.last().Head = chain.Head.Hash()
		rs.t.last().Totals = log.Tree().Total
		rs.t.record(rs.t.last())
	}
	if n := len(rs.t.State.Sessions); n > 0 && !rs.t.last().Lost {
		rs.t.purse().settle(n - 1)
	}
}
