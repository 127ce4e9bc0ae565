package fleet

import (
	"cmp"
	"fmt"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chalk/ticket"
	"chock/internal/sessionlog"
)

// Lines shows a plan to the person who must confirm it.
func (p Plan) Lines(epic ticket.Name, base ticket.Base) []string {
	lines := []string{
		fmt.Sprintf("%s is %s, each a request into %s:", epic, text.Count(len(p.Workstreams), "ticket"), base.Branch),
	}
	for _, w := range p.Workstreams {
		line := fmt.Sprintf("%s  %s", w.Ticket, text.Flatten(w.Title, 200))
		if len(w.After) > 0 {
			line += "  (after " + listed(w.After) + ")"
		}
		lines = append(lines, line)
		for _, c := range w.Checkpoints {
			lines = append(lines, "  - "+text.Flatten(c, 300))
		}
	}
	return lines
}

func listed(names []ticket.Name) string {
	var args []string
	for _, name := range names {
		args = append(args, string(name))
	}
	return strings.Join(args, ", ")
}

// Describe describes how a ticket stands.
func Describe(name ticket.Name, o ticket.Outcome) string {
	switch {
	case o.Phase == ticket.Merged:
		return fmt.Sprintf("%s is merged", name)
	case o.Done:
		return strings.TrimSuffix(fmt.Sprintf("%s done: %s, cost %s; %s",
			name, text.Count(o.Loops, "loop"), o.Spent.CostText(), text.Line(o.RequestURL)), "; ")
	case o.Phase == ticket.Detained:
		return fmt.Sprintf("%s DETENTION: %s", name, o.Reason)
	}
	return fmt.Sprintf("%s %s: %s", name, strings.ReplaceAll(string(o.Phase), "_", " "), o.Reason)
}

// report says how a ticket ended, once.
func (f *Fleet) report(name ticket.Name, o ticket.Outcome) {
	if f.told == nil {
		f.told = map[ticket.Name]ticket.Outcome{}
	}
	if f.told[name] != o {
		f.told[name] = o
		f.Epic.Ticket.Repo.Out.Info(Describe(name, o))
	}
}

// Close sums a run up, says what waits for a person, and returns the exit code. Err is why the run stopped short.
func (f *Fleet) Close(board Board, err error) int {
	var done, loops int
	var spent sessionlog.Totals
	phases := map[ticket.Phase]bool{}
	work := board.work()
	var waiting []string
	for _, c := range board {
		if c.Stage == Ended {
			spent.Merge(c.Outcome.Spent)
			loops += c.Outcome.Loops
		}
		switch {
		case c.Done():
			done++
		case c.Stage == Ended:
			phases[c.Outcome.Phase] = true
			if err == nil {
				f.printNextSteps(c)
			}
		case len(c.lacks(work)) > 0 && err == nil:
			waiting = append(waiting, fmt.Sprintf("%s waits for %s", c.Ticket, listed(c.lacks(work))))
		}
	}
	for _, line := range waiting {
		f.Epic.Ticket.Repo.Out.Info(line)
	}
	f.Epic.Ticket.Repo.Out.Alert(fmt.Sprintf("%d of %s done: %s, cost %s",
		done, text.Count(len(board), "ticket"), text.Count(loops, "loop"), spent.CostText()))
	var phase ticket.Phase
	var code int
	var next string
	again := fmt.Sprintf("`chalk fleet %s` goes on", f.Epic.Ticket.State.Ticket)
	switch {
	case err != nil:
		f.Epic.Ticket.Repo.Out.Alert(err.Error())
		phase = ticket.Stopped
		code = ticket.ExitCode(err)
		next = again
	case phases[ticket.Detained]:
		phase = ticket.Detained
		code = ticket.ExitDetention
		next = "office hours release the tickets that wait; after an error of the provider or the machine, " + again
	case phases[ticket.Unready] && len(phases) == 1:
		phase = ticket.Unready
		code = ticket.ExitNotReady
		next = "fix that, and " + again
	case len(phases) > 0:
		phase = ticket.Failed
		code = ticket.ExitFailed
		next = "fix that, and " + again
	case done == 0 || done < len(board): // a stop came before these tickets began
		f.Epic.Ticket.Repo.Out.Alert("the fleet ended with tickets that it did not run")
		phase = ticket.Stopped
		code = ticket.ExitFailed
		next = again
	default:
		phase = ticket.Finished
		code = 0
		next = "`chalk dashboard` shows the report card"
	}
	if err := f.Epic.Mark(phase); err != nil {
		f.Epic.Ticket.Repo.Out.Alert("the fleet's run files cannot be written: " + err.Error())
		f.Epic.Ticket.Repo.Out.Alert("next: fix that, and " + again)
		return cmp.Or(code, ticket.ExitFailed)
	}
	f.Epic.Ticket.Repo.Out.Alert("next: " + next)
	return code
}

// printNextSteps repeats what holds a ticket, since that line may be hours back.
func (f *Fleet) printNextSteps(c Cell) {
	f.Epic.Ticket.Repo.Out.Alert(Describe(c.Ticket, *c.Outcome))
	s, err := f.Epic.Ticket.Repo.Status(c.Ticket)
	switch {
	case err != nil:
		f.Epic.Ticket.Repo.Out.Warn(fmt.Sprintf("the next step for %s is not known: %v", c.Ticket, err))
	case s.DetentionBranch != "":
		f.Epic.Ticket.Repo.Out.Info(fmt.Sprintf("%s next: %s", c.Ticket, s.Next))
		f.Epic.Ticket.Repo.Out.Paste(ticket.ToOfficeHours(s.Worktree, s.DetentionBranch)...)
	case s.Worktree != "":
		f.Epic.Ticket.Repo.Out.Paste("cd " + text.ShellWord(s.Worktree) + " && chalk run   # once that is fixed")
	}
}
