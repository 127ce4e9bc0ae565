package agent

import (
	"fmt"
	"strings"
	"time"

	"chock/internal/agent/prompt"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// The kinds of notice that depend on when they were last sent.
const (
	timeNotice     = "time"
	taskNotice     = "task"
	budgetNotice   = "budget"
	windowNotice   = "window"
	standingNotice = "plan"
)

const (
	clockEvery   = 30 * time.Minute
	restateEvery = 20 // turns
)

// notices returns what is news to the agent. They go at the end of the
// context, so that earlier bytes, and the provider's cache of them, stay.
func (a *Agent) notices(news []sessionlog.Notice) []sessionlog.Body {
	s := a.State
	var out []sessionlog.Body
	add := func(notices ...sessionlog.Notice) {
		for _, n := range notices {
			if last, told := s.told[n.Kind]; !told || last.text != n.Text || last.turn != s.turns {
				out = append(out, n)
			}
		}
	}
	add(news...)
	if a.NoNotices {
		return out
	}
	if last, told := s.told[timeNotice]; !told || a.Now().Sub(time.UnixMilli(last.timeMS)) >= clockEvery {
		add(prompt.Notice(timeNotice, "The time is "+a.Now().Format("Monday 2006-01-02 15:04 MST")+"."))
	}
	if last, told := s.told[taskNotice]; !told || s.turns-last.turn >= restateEvery {
		add(prompt.Notice(taskNotice, "The person's newest request, once more: "+text.Cut(s.Task, 2000)))
	}
	add(a.budgetNotices()...)
	if _, told := s.told[windowNotice]; !told && s.Tokens() >= a.window()*3/5 {
		add(prompt.Notice(windowNotice,
			"Your context is over three fifths full. At three quarters, earlier turns are replaced by a summary, "+
				"so commit finished work and keep output short."))
	}
	if standing := s.persistentNotices(); s.compacted && standing != "" {
		out = append(out, prompt.Notice(standingNotice, standing))
	}
	add(s.repeats.news...)
	return out
}

// persistentNotices describes what the agent set with its tools, which a compaction may have taken out of its sight.
func (s *State) persistentNotices() string {
	var lines []string
	if s.titled {
		lines = append(lines, "You titled this session: "+s.Title)
	}
	if len(s.Plan) > 0 {
		lines = append(lines, "Your task list:\n"+s.Plan.String())
	}
	for _, p := range s.promises {
		lines = append(lines, fmt.Sprintf("You bound yourself to %s=%s.", p.Action, p.Decision))
	}
	return strings.Join(lines, "\n")
}
