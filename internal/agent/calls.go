package agent

import (
	"cmp"
	"context"
	"sync"

	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// runParallel counts the leading calls that may run at once.
// A call that changes anything runs alone, so the order of a turn holds.
func (a *Agent) runParallel(calls []chat.Call) int {
	const most = 8
	n := 0
	for n < min(len(calls), most) && a.Tools.OnlyReads(calls[n]) {
		n++
	}
	return max(n, 1)
}

// starts returns the events with which the next calls that run together begin.
func (a *Agent) starts(calls []chat.Call) (events []sessionlog.Body) {
	for _, call := range calls[:a.runParallel(calls)] {
		events = append(events, sessionlog.ToolCall{CallID: call.ID, Name: call.Name, Summary: a.Tools.Describe(call)})
	}
	return events
}

// callAll runs a reply's calls. The start of the first ones was logged with the reply.
func (a *Agent) callAll(ctx context.Context, calls []chat.Call) error {
	for len(calls) > 0 {
		n := a.runParallel(calls)
		if err := a.call(ctx, calls[:n]); err != nil {
			return err
		}
		calls = calls[n:]
		if len(calls) == 0 {
			break
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := a.Log(a.starts(calls)...); err != nil {
			return err
		}
	}
	return nil
}

// call runs some calls at once, and logs their results in the order in which they were made.
func (a *Agent) call(ctx context.Context, calls []chat.Call) error {
	var ended []sessionlog.Body
	results := make([]sessionlog.ToolResult, len(calls))
	errs := make([]error, len(calls))
	var others sync.WaitGroup
	for i := 1; i < len(calls); i++ {
		others.Go(func() { results[i], errs[i] = a.Tools.Run(ctx, calls[i]) })
	}
	results[0], errs[0] = a.Tools.Run(ctx, calls[0])
	others.Wait()
	for i, result := range results {
		if errs[i] == nil {
			ended = append(ended, result)
		}
	}
	return cmp.Or(append(errs, a.Log(ended...))...)
}
