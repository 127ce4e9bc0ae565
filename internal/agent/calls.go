package agent

import (
	"cmp"
	"context"
	"sync"

	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// together counts the leading calls that may run at once. A call that changes anything runs alone, so the order of a turn holds.
func (a *Agent) together(calls []chat.Call) int {
	const most = 8
	n := 0
	for n < min(len(calls), most) && a.Tools.OnlyReads(calls[n]) {
		n++
	}
	return max(n, 1)
}

// call runs some calls at once, and logs their results in the order in which they were made.
func (a *Agent) call(ctx context.Context, calls []chat.Call) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var started, ended []sessionlog.Body
	for _, call := range calls {
		started = append(started, sessionlog.ToolCall{CallID: call.ID, Name: call.Name, Summary: a.Tools.Describe(call)})
	}
	if err := a.Log(started...); err != nil {
		return err
	}
	results, errs := make([]sessionlog.ToolResult, len(calls)), make([]error, len(calls))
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
