// Package agent runs the turn loop: ask the model, run the calls in its reply, and repeat until it stops.
//
// The loop knows only interfaces. It has a [Model], [Tools] and a function that appends to the log, and it never
// touches a terminal, git or HTTP. Everything that it remembers is in [State], which is built by folding the log's
// events. So resuming a session needs no special code: fold the old events, and call [Agent.Run] again.
//
// The loop also enforces the budget, stops an agent that repeats itself, and compacts the context when it fills.
package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// Model answers requests.
type Model interface {
	Reply(context.Context, chat.Request, chat.Stream) (chat.Reply, error)
	// Window is how many tokens a request and its reply may hold.
	Window() int
	// CompactAt is the size of the context at which the person wants it compacted, or 0.
	CompactAt() int
	Pricer
}

// Tools runs calls.
type Tools interface {
	Describe(chat.Call) string
	// OnlyReads reports whether the call may run beside others that do.
	OnlyReads(chat.Call) bool
	// Run returns an error only if the session cannot go on.
	Run(context.Context, chat.Call) (sessionlog.ToolResult, error)
}

// Subagents gives the loop access to the other agents that spend from this one's budget.
type Subagents interface {
	// Held returns what this agent's subagents have spent or have reserved, in USD.
	Held() float64
	// Await waits for those still running, and reports whether there is news of any.
	Await(context.Context) (bool, error)
	// Overdrawn returns ErrBudget once the whole tree has spent its root's budget.
	Overdrawn() error
}

// Screen gets what is shown and not logged.
type Screen interface {
	// Text gets the reply's text as it streams in.
	Text(string)
	// Activity names what is now being waited for.
	Activity(string)
	Warn(string)
}

// Why a run stops before the work is done.
var (
	ErrNoProgress = errors.New("no progress")
	ErrBudget     = errors.New("the budget is spent")
	ErrTurnLimit  = errors.New("the turn limit was reached")
	ErrEmptyReply = errors.New("the model answered nothing")
	ErrGarbled    = errors.New("the model's replies are of no use")
	ErrRefused    = errors.New("the model backend refused")
)

// Agent is one run of a session.
type Agent struct {
	Model     Model
	Tools     Tools
	Screen    Screen
	Subagents Subagents
	// Log stores events, and has each folded into State before it returns.
	Log   func(...sessionlog.Body) error
	State *State
	Now   func() time.Time

	// Notices returns what the outside has to tell the agent, each thing once.
	Notices func(context.Context) ([]sessionlog.Notice, error)
	// Unfinished returns a reminder if ending now would leave work behind.
	Unfinished func(context.Context) (*sessionlog.Notice, error)

	// SendBack, if set, gets the message with which the agent would finish. A notice makes it go on.
	SendBack func(ctx context.Context, message string) (*sessionlog.Notice, error)

	// Done, if set, reports that a call has ended the work, so that no last reply is paid for.
	Done func() bool

	// Budget, if set, returns the agent's own budget as it stands, or nil.
	Budget func() *Budget
	// Renew, if set, is called when the budget is spent, and may make it begin again.
	Renew func(context.Context) error
	// Admit, if set, may refuse a request or hold it back.
	Admit Admit
	// MaxTurns is 0 for no limit.
	MaxTurns  int
	NoNotices bool

	reminded bool
	// proved is a window smaller than the model claims, which a refusal revealed.
	proved int
	// noticedSince is the start of the budget that the last turn was under.
	noticedSince float64
	// noticedOthers is the budget's Others when the agent was last told of it.
	noticedOthers float64
	// compactAbove keeps a compaction that gained little from being tried every turn.
	compactAbove int
}

// Run takes turns until the agent is done, or says why it stopped short.
func (a *Agent) Run(ctx context.Context) error {
	for turn := 0; ; turn++ {
		nudge, done, err := a.next(ctx)
		if done || err != nil {
			return err
		}
		if a.MaxTurns > 0 && turn == a.MaxTurns {
			return fmt.Errorf("%w (--max-turns %d)", ErrTurnLimit, a.MaxTurns)
		}
		calls, err := a.requestReply(ctx, nudge)
		if err != nil {
			return err
		}
		if err := a.callAll(ctx, calls); err != nil {
			return err
		}
		if name := a.State.repeats.stuck; name != "" {
			return fmt.Errorf("%w: the same %s call gave the same result %d times", ErrNoProgress, name, stuckAt)
		}
	}
}
