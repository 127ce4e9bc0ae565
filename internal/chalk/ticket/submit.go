package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/forge"
)

// destination is where a ticket's work goes. Forge is nil if it is only pushed.
type destination struct {
	remote string
	forge  *forge.Client
}

// destination has its remote set even if the forge is at fault.
func (r *Repo) destination(ctx context.Context, s chalkconf.Settings) (d destination, _ error) {
	var remote forge.Remote
	d.remote, remote = r.Remote()
	if d.remote == "" {
		return d, errors.New("the repository has no remote named origin; add one with `git remote add origin URL`, or set CHALK_AUTO_MR=false")
	}
	if s.Forge == "none" {
		return d, nil
	}
	place, err := forge.Locate(r.ResolveRemote(ctx, remote), forge.Kind(s.Forge), s.ForgeURL)
	if err == nil {
		d.forge, err = forge.Connect(ctx, place)
	}
	return d, err
}

// ResolveRemote replaces an ssh alias with the host that it stands for. That serves to find the forge, and never for
// the repository's identity, which must not depend on one machine's ssh settings.
func (r *Repo) ResolveRemote(ctx context.Context, remote forge.Remote) forge.Remote {
	return remote.Resolve(ctx, r.outward(ctx))
}

// deliver ends a run whose work is done.
func (t *LockedTicket) deliver(ctx context.Context) error {
	if t.settings.AutoRequest {
		return t.submit(ctx)
	}
	t.Repo.Out.Alert(fmt.Sprintf("done: %s; the work is on %s, and was not pushed (CHALK_AUTO_MR=false)", t.tally(), t.State.Branch))
	t.Repo.Out.Alert("next: `chalk submit` pushes it and opens the request")
	return nil
}

func (t *LockedTicket) tally() string {
	return fmt.Sprintf("%s, cost %s", text.Count(t.State.Count(Loop), "loop"), t.State.Spent().CostText())
}

// Submit pushes finished work and opens or updates its request. It returns the exit code.
func (t *LockedTicket) Submit(ctx context.Context) int {
	return t.errand(func() error {
		if err := t.locate(); err != nil {
			return err
		}
		spec, err := t.Repo.specIn(t.State.Tip, t.State.Ticket)
		if err != nil {
			return notReady(err)
		}
		if open := spec.Open(); len(open) > 0 || len(spec.Checkpoints) == 0 {
			return notReadyf("%s is not finished, with %s open in the committed spec; run `chalk run`", t.State.Ticket, text.Count(len(open), "checkpoint"))
		}
		if d := t.State.OpenDetention(); d != nil && d.From == t.State.Tip && !d.Unread {
			return notReadyf("%s is in detention (%s); hold office hours on %s first", t.State.Ticket, d.Lesson.Reason, d.Branch)
		}
		if changed, _, _ := t.Repo.uncommitted(); len(changed) > 0 {
			t.Repo.Out.Warn("uncommitted changes are not pushed: " + text.Line(text.Some(changed)))
		}
		t.State.Title = cmp.Or(text.Flat(spec.Title, 200), t.State.Title)
		if err := t.prove(ctx); err != nil {
			return err
		}
		if d := t.State.OpenDetention(); d == nil || !d.Unread { // that one lasts until the person has said yes
			t.State.closeDetentions()
			t.State.Phase = Finished
		}
		return t.submit(ctx)
	})
}

// prove runs the rubric on commits that a person has added since it last passed.
func (t *LockedTicket) prove(ctx context.Context) error {
	if t.State.Green == t.State.Tip {
		return nil
	}
	if err := notReady(t.settings.NeedRubric()); err != nil {
		return err
	}
	if err := t.freshBench(ctx); err != nil {
		return err
	}
	result, err := t.grader().base(ctx, t.State.Tip)
	if err != nil {
		return err
	}
	if !result.green() {
		return advised{notReadyf("%s on %s, so nothing was pushed", result.reason(), git.Short(t.State.Tip)), result.setback().next}
	}
	t.State.Green = t.State.Tip
	t.noteDropped(result)
	return nil
}

func (t *LockedTicket) submit(ctx context.Context) error {
	if err := t.publish(ctx); err != nil {
		return t.pushRemedy(err)
	}
	t.State.Phase = Submitted
	t.State.Detail = ""
	t.State.Overruled = false
	return nil
}

func (t *LockedTicket) publish(ctx context.Context) error {
	d, forgeErr := t.Repo.destination(ctx, t.settings)
	if d.remote == "" {
		return forgeErr
	}
	if d.forge != nil {
		d.forge.Limited = func(wait time.Duration) {
			t.infof("the forge limits this token's rate; waiting %v", wait.Round(time.Second))
		}
	}
	if t.State.Request != nil && d.forge != nil {
		if open, err := d.forge.Find(ctx, t.State.Ticket.Branch(), t.State.Request.Number); err != nil || open == nil {
			return cmp.Or(err, fmt.Errorf("the ticket's request, %s, was closed or merged, and a ticket has only one; reopen it, or make a new ticket", t.State.Request.URL))
		}
	}
	if err := t.push(ctx, d.remote); err != nil {
		return fmt.Errorf("the push to %s failed: %w", d.remote, err)
	}
	t.State.closeDetentions()
	t.State.Phase = Finished
	t.State.Pushed = t.State.Tip
	t.infof("pushed %s to %s as %s", git.Short(t.State.Tip), d.remote, t.State.Ticket.Branch())
	if err := t.save(); err != nil || forgeErr != nil {
		return cmp.Or(err, fmt.Errorf("no request was opened: %w", forgeErr))
	}
	if d.forge == nil {
		t.Repo.Out.Alert("done: " + t.tally() + "; no request was opened (CHALK_FORGE=none)")
		return nil
	}
	request, err := t.request()
	if err != nil {
		return err
	}
	if t.State.Request != nil {
		request.Number = t.State.Request.Number
	}
	t.Repo.Out.Activity("opening the request")
	opened, isNew, err := d.forge.Submit(ctx, request)
	if err != nil {
		return fmt.Errorf("no request was opened: %w", err)
	}
	t.State.Request = &opened
	verb := "updated"
	if isNew {
		verb = "opened"
	}
	t.Repo.Out.Alert(fmt.Sprintf("done: %s; %s %s", t.tally(), verb, text.Line(opened.URL)))
	return nil
}

func (t *LockedTicket) push(ctx context.Context, remote string) error {
	t.Repo.Out.Activity("pushing")
	p, err := t.pushRequest(remote, "refs/heads/"+t.State.Ticket.Branch(), t.State.Tip)
	if err != nil {
		return err
	}
	if forward, _ := t.Repo.Here.Contains(t.State.Tip, t.State.Pushed); !forward {
		p.Replaces = t.State.Pushed // a person rebased, and only what Chalk itself pushed may be replaced
	}
	return t.pushApproved(ctx, p)
}
