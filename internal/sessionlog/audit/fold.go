package audit

import (
	"cmp"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// foldedEvents are the events that an audit decodes. All others are only hashed.
func foldedEvents(seeksCommit bool) sessionlog.Names {
	events := []sessionlog.Body{
		sessionlog.SessionConfig{}, sessionlog.Identity{}, sessionlog.SessionForked{}, sessionlog.SessionEnd{},
		sessionlog.WorkspaceOpen{}, modelChoice{}, sessionlog.ModelUsage{}, sessionlog.MCPOpen{},
		sessionlog.ApprovalAnswer{}, sessionlog.PolicyAllow{},
		sessionlog.SubagentStart{}, sessionlog.SubagentEnd{}, sessionlog.AttemptChosen{},
		sessionlog.WorkspaceMove{}, sessionlog.WorkspaceApply{}, sessionlog.RemotePush{}, sessionlog.RemoteRequest{},
		sessionlog.TicketSession{}, sessionlog.TicketPush{}, sessionlog.TicketPushed{},
		sessionlog.TicketRequest{}, sessionlog.TicketEnd{}, sessionlog.RemotePushing{},
	}
	if seeksCommit {
		events = append(events, sessionlog.WorkspaceTree{})
	}
	return sessionlog.NamesOf(events...)
}

// modelChoice is a model.setup without its prompt and tools, which are most of what an audit would otherwise decode.
type modelChoice struct {
	chat.Origin
	Endpoint string `json:"endpoint"`
	Address  string `json:"address"`
}

func (modelChoice) Event() string { return sessionlog.ModelSetup{}.Event() }

// fold builds a Log from its events.
type fold struct {
	log *Log
	// since is the start of the period, and commit the prefix that is sought, if any.
	since  time.Time
	commit string

	// now is the time of the event in hand.
	now time.Time
	// copying is set while the events are those that a fork copied from another session.
	copying bool
	// address is that of the newest model.setup, and head is the workspace's newest commit.
	address, base, head string
	// moving is a branch's move whose outcome is not logged yet. Pushing is the same for pushes, by their place.
	moving  *pendingMove
	pushing map[string]pendingPush

	lastUsed  Provider
	providers set[Provider]
	hosts     set[string]
	widened   set[Widening]
}

func newFold(path string, o Options) *fold {
	l := &Log{ID: sessionlog.RefAt(path).ID, Path: path, Claims: []Claim{}, Deliveries: []Delivery{}}
	return &fold{log: l, since: o.Since, commit: o.Commit, pushing: map[string]pendingPush{}}
}

func (f *fold) add(e sessionlog.Event) {
	const year9999 = 253_370_764_800_000 // JSON has no form for a later time
	f.now = time.UnixMilli(min(max(e.TimeMS, 0), year9999)).UTC()
	if setup, isWhole := e.Body.(sessionlog.ModelSetup); isWhole {
		e.Body = modelChoice{setup.Origin, setup.Endpoint, setup.Address}
	}
	if e.ID == 0 {
		f.start(e.Body)
	}
	if f.now.After(f.log.End) {
		f.log.End = f.now
	}
	if _, opens := e.Body.(sessionlog.WorkspaceOpen); f.copying && !opens {
		return
	}
	f.copying = false
	f.addRun(e)
	f.addLinks(e.Body)
	f.addWork(e.Body)
	if f.inPeriod() {
		f.addSpend(e.Body)
		f.addReach(e.Body)
	}
}

func (f *fold) inPeriod() bool { return !f.now.Before(f.since) }

func (f *fold) start(body sessionlog.Body) {
	f.log.Start = f.now
	switch b := body.(type) {
	case sessionlog.SessionStart:
		f.log.ID = cmp.Or(clip(b.Session), f.log.ID)
		f.log.Parent = clip(b.Parent)
		f.log.Repository = clip(b.Project)
	case sessionlog.TicketStart:
		f.log.isTicket = true
		f.log.ID = cmp.Or(clip(b.Log), f.log.ID)
		f.log.Ticket = clip(b.Ticket)
		f.log.Repository = clip(b.Project)
	}
}

// addRun follows what says whose log this is, and of what.
func (f *fold) addRun(e sessionlog.Event) {
	switch b := e.Body.(type) {
	case sessionlog.Identity:
		f.claim(e.ID, b)
	case sessionlog.SessionForked:
		f.log.ForkedFrom = clip(b.From)
		f.copying = true
	case sessionlog.WorkspaceOpen:
		f.log.ranForTicket = b.TicketBranch() != ""
	case modelChoice:
		f.address = clip(cmp.Or(b.Address, b.Endpoint, Unknown))
	case sessionlog.SessionEnd:
		f.log.Title = clip(b.Title)
		f.log.ends = append(f.log.ends, e.Hash())
	case sessionlog.TicketEnd:
		f.log.ends = append(f.log.ends, e.Hash())
	}
}

func (f *fold) claim(event int64, who sessionlog.Identity) {
	for _, field := range []*string{
		&who.Login, &who.Email, &who.Machine, &who.Host, &who.Version, &who.Remote, &who.Commit,
	} {
		*field = clip(*field)
	}
	who.Providers = nil // the activity lists them
	f.log.Claims = append(f.log.Claims, Claim{event, who})
	if who.Remote != "" {
		f.log.Repository = repositoryName(who.Remote)
	}
}

func (f *fold) addSpend(body sessionlog.Body) {
	switch b := body.(type) {
	case sessionlog.Identity:
		for _, address := range b.Providers {
			f.providers.add(Provider{Address: clip(address)})
		}
	case modelChoice: // a request that failed has no usage, though it may have arrived
		f.providers.add(Provider{clip(b.Provider), f.address, clip(b.Model)})
	case sessionlog.ModelUsage:
		if used := (Provider{clip(b.Provider), cmp.Or(f.address, Unknown), clip(b.Model)}); used != f.lastUsed {
			f.providers.add(used)
			f.lastUsed = used
		}
		f.log.Spend.Add(plausible(b))
	}
}

// plausible takes a bill that no provider would send for one of unknown cost, so that one log cannot cancel or
// overflow the sums of the others.
func plausible(u sessionlog.ModelUsage) sessionlog.ModelUsage {
	const most = 1e9
	var cost float64
	if u.Cost != nil {
		cost = *u.Cost
	}
	for _, figure := range [...]float64{
		float64(u.Input), float64(u.Output), float64(u.CacheRead), float64(u.CacheWrite), u.BudgetCharge, cost,
	} {
		if figure < 0 || figure > most {
			return sessionlog.ModelUsage{Billing: chat.Unknown}
		}
	}
	return u
}

// finish settles what the log's end left open.
func (f *fold) finish() {
	f.settleMove()
	f.settlePushes()
	l := f.log
	l.Repository = cmp.Or(l.Repository, Unknown)
	l.Providers = f.providers.sorted(compareProviders)
	l.Hosts = f.hosts.sorted(strings.Compare)
	l.Widened = f.widened.sorted(compareWidenings)
}

// clip bounds a text that the report keeps, as a line of a log has no limit.
func clip(s string) string {
	const limit = 500
	if len(s) <= limit {
		return s
	}
	return text.Head(s, limit) + "…"
}
