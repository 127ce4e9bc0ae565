package tool

import (
	"context"
	"errors"
	"time"

	"chock/internal/base/text"
	"chock/internal/protocol"
	"chock/internal/sandbox"
)

const progressEvery = 250 * time.Millisecond

var errPersonStopped = errors.New("stopped by the person")

// runInForeground runs a command and waits for it, unless the person takes it in progress.
func (b *Executor) runInForeground(ctx context.Context, c command, cmd sandbox.Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	j := &job{front: b.Spool.capture(), watch: b.Output}
	b.begin(ctx, j, c, cmd)
	defer context.AfterFunc(ctx, func() { j.cancel(context.Cause(ctx)) })()
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for taken := protocol.Control(""); ; {
		select {
		case <-j.done:
			j.result.Taken = string(taken)
			return j.result, j.err
		case <-ticker.C:
			b.showProgress(j)
		case order := <-b.Controls:
			if order == protocol.StopCommand {
				j.cancel(errPersonStopped)
				taken = protocol.StopCommand
			} else if result, moved := b.moveBack(j); moved {
				return result, nil
			}
		}
	}
}

func (b *Executor) moveBack(j *job) (Result, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.finished {
		return Result{}, false
	}
	if err := b.number(j); err != nil {
		b.Warn("the command stays in the foreground: " + err.Error())
		return Result{}, false
	}
	j.deadline.Stop()
	j.screen.flush()
	result := b.leaveRunning(j, j.front.finish())
	j.front = nil
	result.Taken = string(protocol.MoveToBackground)
	result.Text = "The person sent this command to the background. " + result.Text
	return result, true
}

func (b *Executor) showProgress(j *job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if b.Progress != nil {
		b.Progress(lastLine(b.Secrets.Mask(text.Valid(string(j.screen.held)))))
	}
}
