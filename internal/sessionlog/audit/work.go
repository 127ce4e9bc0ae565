package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"chock/internal/sessionlog"
)

// trace is an event that names the commit which is sought.
type trace struct {
	commit string
	act    Act
	to     string
	time   time.Time
	// sessions are those that the commit's trailers name.
	sessions []string
}

type pendingMove struct {
	sessionlog.WorkspaceMove
	at time.Time
}

type pendingPush struct {
	Delivery
	commits []sessionlog.TicketCommit
}

// addWork follows the commits that were made, applied and pushed.
func (f *fold) addWork(body sessionlog.Body) {
	switch b := body.(type) {
	case sessionlog.WorkspaceOpen:
		f.base = b.Base
		f.head = cmp.Or(b.Snapshot, b.Base)
	case sessionlog.WorkspaceTree:
		if b.CallID != "" && b.Head != f.head && b.Head != f.base {
			f.trace(Delivery{Act: Held, Time: f.now}, b.Head)
		}
		f.head = cmp.Or(b.Head, f.head)
	case sessionlog.WorkspaceMove:
		f.settleMove()
		f.moving = &pendingMove{b, f.now}
	case sessionlog.WorkspaceApply:
		f.addApply(b)
	case sessionlog.RemotePushing:
		f.beginPush(b.Remote+"/"+b.Branch, f.sessionPush(sessionlog.RemotePush(b)))
	case sessionlog.RemotePush: // older logs have no event before it
		f.pushing[b.Remote+"/"+b.Branch] = f.sessionPush(b)
		f.settlePush(b.Remote+"/"+b.Branch, Pushed)
	case sessionlog.RemoteRequest:
		f.deliver(Delivery{Act: Requested, Time: f.now, To: b.URL})
	case sessionlog.TicketRequest:
		f.deliver(Delivery{Act: Requested, Time: f.now, To: b.URL, Commit: b.Commit})
	case sessionlog.TicketPush:
		to := b.Remote + "/" + strings.TrimPrefix(b.Ref, "refs/heads/")
		f.beginPush(b.Ref, pendingPush{Delivery{Time: f.now, To: to, Commit: b.Commit, Forced: b.Forced}, b.Commits})
	case sessionlog.TicketPushed:
		if b.Failed {
			f.settlePush(b.Ref, PushTried)
		} else {
			f.settlePush(b.Ref, Pushed)
		}
	}
}

func (f *fold) addApply(a sessionlog.WorkspaceApply) {
	if f.moving != nil && f.moving.Head == a.Head {
		f.moving = nil
	}
	d := Delivery{Act: Stored, Time: f.now, To: a.Ref, Commit: a.Stored()}
	if a.Integrated {
		d.Act = Applied
		d.To = a.Destination()
		d.Commit = cmp.Or(a.To, a.Stored())
		d.Forced = a.Replaced != ""
	}
	if a.Snapshot != "" {
		d.To = "uncommitted files"
	}
	f.deliver(d)
	ids := append([]string{a.Head, a.Filtered}, a.Commits...)
	if a.To != a.From { // otherwise the branch had the work already, and its tip may be anyone's
		ids = append(ids, a.To)
	}
	f.trace(d, ids...)
}

// settleMove reports a move that its run did not live to confirm. The commits were stored, and may be on the branch.
func (f *fold) settleMove() {
	if m := f.moving; m != nil {
		d := Delivery{Act: Stored, Time: m.at, To: m.Branch + ", which may have moved", Commit: m.To}
		f.deliver(d)
		f.trace(d, append(m.Commits, m.Head, m.To)...)
	}
	f.moving = nil
}

func (f *fold) sessionPush(p sessionlog.RemotePush) pendingPush {
	push := pendingPush{Delivery: Delivery{Time: f.now, To: p.Remote + "/" + p.Branch, Forced: p.Forced}}
	for _, commit := range append([]string{p.Head}, p.Commits...) {
		push.commits = append(push.commits, sessionlog.TicketCommit{Commit: commit})
		push.Commit = commit // signing or a filter gives the agent's head another id, which comes last
	}
	return push
}

func (f *fold) beginPush(place string, push pendingPush) {
	f.settlePush(place, PushTried)
	f.pushing[place] = push
}

func (f *fold) settlePushes() {
	for _, place := range slices.Sorted(maps.Keys(f.pushing)) {
		f.settlePush(place, PushTried)
	}
}

func (f *fold) settlePush(place string, act Act) {
	push, isPending := f.pushing[place]
	if !isPending {
		return
	}
	delete(f.pushing, place)
	push.Act = act
	f.deliver(push.Delivery)
	f.trace(push.Delivery, push.Commit)
	for _, c := range push.commits {
		if f.seeks(c.Commit) {
			f.log.traces = append(f.log.traces, trace{clip(c.Commit), act, clip(push.To), push.Time, c.Sessions})
		}
	}
}

func (f *fold) deliver(d Delivery) {
	if !d.Time.Before(f.since) {
		d.To = clip(d.To)
		d.Commit = clip(d.Commit)
		f.log.Deliveries = append(f.log.Deliveries, d)
	}
}

func (f *fold) seeks(commit string) bool {
	return f.commit != "" && strings.HasPrefix(commit, f.commit)
}

func (f *fold) trace(d Delivery, commits ...string) {
	for _, commit := range commits {
		if f.seeks(commit) {
			f.log.traces = append(f.log.traces, trace{commit: clip(commit), act: d.Act, to: clip(d.To), time: d.Time})
		}
	}
}
