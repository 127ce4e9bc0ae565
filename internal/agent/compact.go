package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

//go:embed summary.txt
var summaryPrompt string

func (a *Agent) window() int { return min(a.Model.Window(), cmp.Or(a.proved, a.Model.Window())) }

func (a *Agent) compactIfFull(ctx context.Context) error {
	room := a.workingWindow()
	if a.State.Tokens() < max(room*3/4, a.compactAbove) {
		return nil
	}
	_, err := a.compact(ctx, min(room, a.window()), a.State.middle(room/4))
	a.compactAbove = a.State.Tokens() + room/16
	return err
}

// workingWindow is the part of the window that is used: the context is compacted at three quarters of it.
// A very long context costs more for each turn, and models attend to it less well.
func (a *Agent) workingWindow() int {
	const longest = 200_000
	window := a.window()
	if wanted := a.Model.CompactAt(); wanted > 0 {
		return min(wanted, window*19/20) * 4 / 3
	}
	return min(window, longest*4/3)
}

// Compact summarises the whole conversation now, and reports whether there was any.
func (a *Agent) Compact(ctx context.Context) (bool, error) {
	return a.compact(ctx, a.window(), len(a.State.entries))
}

// compactIfNeeded answers a provider that says the request is too long, harder each time.
func (a *Agent) compactIfNeeded(ctx context.Context, earlier int, tooLong error) error {
	const mostSqueezes, smallestWindow = 8, 8192
	s := a.State
	room := min(a.window(), s.Tokens())
	a.proved = max(room, smallestWindow)
	if earlier < mostSqueezes {
		for _, middle := range []int{s.middle(room / 4), len(s.entries)} {
			if shrank, err := a.compact(ctx, room, middle); shrank || err != nil {
				return err
			}
		}
		if last := (sessionlog.Compaction{CutOlderTo: smallestCut}); s.after(last).Tokens() < s.Tokens()-s.uncounted {
			a.Screen.Warn("your earlier messages do not fit the model's window, so they were cut")
			return a.Log(last)
		}
	}
	return fmt.Errorf("%w, and the context cannot be made shorter; "+
		"give a shorter task or instructions, or a model with a larger window", tooLong)
}

// compact summarises the first n entries, and cuts what is still too large
// for half of room. It reports whether it changed anything.
func (a *Agent) compact(ctx context.Context, room, n int) (bool, error) {
	s := a.State
	var c sessionlog.Compaction
	if transcript := s.transcript(n); transcript != "" {
		keepFrom := s.nextID
		if n < len(s.entries) {
			keepFrom = s.entries[n].event
		}
		summary, err := a.summarize(ctx, transcript, room)
		if err != nil {
			return false, err
		}
		if summary != "" {
			c.Summary = summary
			c.KeepFrom = keepFrom
		}
	}
	c.CutTo = s.cutToFit(c, s.estimated(room/2))
	if c == (sessionlog.Compaction{}) {
		return false, nil
	}
	return true, a.Log(c)
}

// summarize returns "" if the model gives no summary, which leaves cutting to do the work.
func (a *Agent) summarize(ctx context.Context, transcript string, room int) (string, error) {
	const tries, leastRoom = 4, 2048
	room = max(room, leastRoom)
	size := max(a.State.estimated(room/2), leastRoom/2) * chat.BytesPerToken
	a.Screen.Activity("summarising earlier turns")
	for try := 1; ; try, size = try+1, size/2 {
		ask := sessionlog.SummaryRequest{
			System:    summaryPrompt,
			Text:      text.Cut(transcript, size),
			MaxOutput: a.State.Setup.MaxOutput,
		}
		if err := a.Log(ask); err != nil {
			return "", err
		}
		req := summaryRequest(a.State.Setup.Origin, ask)
		reply, err := a.request(ctx, summaryPurpose, req, func(string) {})
		if Billable(reply, err) {
			if err := a.Log(a.usage(summaryPurpose, req, reply)); err != nil {
				return "", err
			}
		}
		summary := strings.TrimSpace(chat.Text(reply.Parts))
		switch {
		case errors.Is(err, chat.ErrTooLong) && try < tries:
			continue
		case ctx.Err() != nil, errors.Is(err, ErrBudget),
			errors.Is(err, chat.ErrRateLimited), errors.Is(err, chat.ErrTruncated):
			return "", cmp.Or(err, context.Cause(ctx))
		case reply.Refusal != nil:
			return "", refusal(reply)
		case err != nil || summary == "":
			a.Screen.Warn(fmt.Sprintf("no summary was made (%v), so long results are cut instead",
				cmp.Or(err, ErrEmptyReply)))
			return "", nil
		}
		return text.Cut(summary, room/4*chat.BytesPerToken), nil
	}
}

func summaryRequest(origin chat.Origin, ask sessionlog.SummaryRequest) chat.Request {
	return chat.Request{
		Setup:    chat.Setup{Origin: origin, System: ask.System, MaxOutput: ask.MaxOutput},
		Messages: []chat.Message{{Role: chat.User, Text: ask.Text}},
	}
}
