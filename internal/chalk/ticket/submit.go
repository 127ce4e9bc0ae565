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
func (t *Held) deliver(ctx context.Context) error {
	if t.settings.AutoRequest {
		return t.submit(ctx)
	}
	t.Voice.Alert(fmt.Sprintf("done: %s; the work is on %s, and was not pushed (CHALK_AUTO_MR=false)", t.tally(), t.Branch))
	t.Voice.Alert("next: `chalk submit` pushes it and opens the request")
	return nil
}

func (t *Held) tally() string {
	return fmt.Sprintf("%s, cost %s", text.Count(t.Count(Loop), "loop"), t.Spent().CostText())
}

// Submit pushes finished work and opens or updates its request. It returns the exit code.
func (t *Held) Submit(ctx context.Context) int {
	return t.errand(func() error {
		if err := t.locate(); err != nil {
			return err
		}
		spec, err := t.specIn(t.Tip, t.Ticket)
		if err != nil {
			return notReady(err)
		}
		if open := spec.Open(); len(open) > 0 || len(spec.Checkpoints) == 0 {
			return notReadyf("%s is not finished, with %s open in the committed spec; run `chalk run`", t.Ticket, text.Count(len(open), "checkpoint"))
		}
		if d := t.OpenDetention(); d != nil && d.From == t.Tip && !d.Unread {
			return notReadyf("%s is in detention (%s); hold office hours on %s first", t.Ticket, d.Lesson.Reason, d.Branch)
		}
		if changed, _, _ := t.uncommitted(); len(changed) > 0 {
			t.Voice.Warn("uncommitted changes are not pushed: " + text.Line(text.Some(changed)))
		}
		t.Title = cmp.Or(text.Flat(spec.Title, 200), t.Title)
		if err := t.prove(ctx); err != nil {
			return err
		}
		if d := t.OpenDetention(); d == nil || !d.Unread { // that one lasts until the person has said yes
			t.closeDetentions()
			t.Phase = Finished
		}
		return t.submit(ctx)
	})
}

// prove runs the rubric on commits that a person has added since it last passed.
func (t *Held) prove(ctx context.Context) error {
	if t.Green == t.Tip {
		return nil
	}
	if err := notReady(t.settings.NeedRubric()); err != nil {
		return err
	}
	if err := t.freshDesk(ctx); err != nil {
		return err
	}
	result, err := t.grader().base(ctx, t.Tip)
	if err != nil {
		return err
	}
	if !result.green() {
		return advised{notReadyf("%s on %s, so nothing was pushed", result.reason(), git.Short(t.Tip)), result.setback().next}
	}
	t.Green = t.Tip
	t.noteDropped(result)
	return nil
}

func (t *Held) submit(ctx context.Context) error {
	if err := t.publish(ctx); err != nil {
		return t.pushRemedy(err)
	}
	t.Phase = Submitted
	t.Detail = ""
	t.Overruled = false
	return nil
}

func (t *Held) publish(ctx context.Context) error {
	d, forgeErr := t.destination(ctx, t.settings)
	if d.remote == "" {
		return forgeErr
	}
	if d.forge != nil {
		d.forge.Limited = func(wait time.Duration) {
			t.sayf("the forge limits this token's rate; waiting %v", wait.Round(time.Second))
		}
	}
	if t.Request != nil && d.forge != nil {
		if open, err := d.forge.Find(ctx, t.Ticket.Branch(), t.Request.Number); err != nil || open == nil {
			return cmp.Or(err, fmt.Errorf("the ticket's request, %s, was closed or merged, and a ticket has only one; reopen it, or make a new ticket", t.Request.URL))
		}
	}
	if err := t.push(ctx, d.remote); err != nil {
		return fmt.Errorf("the push to %s failed: %w", d.remote, err)
	}
	t.closeDetentions()
	t.Phase = Finished
	t.Pushed = t.Tip
	t.sayf("pushed %s to %s as %s", git.Short(t.Tip), d.remote, t.Ticket.Branch())
	if err := t.save(); err != nil || forgeErr != nil {
		return cmp.Or(err, fmt.Errorf("no request was opened: %w", forgeErr))
	}
	if d.forge == nil {
		t.Voice.Alert("done: " + t.tally() + "; no request was opened (CHALK_FORGE=none)")
		return nil
	}
	request, err := t.request()
	if err != nil {
		return err
	}
	if t.Request != nil {
		request.Number = t.Request.Number
	}
	t.Voice.Activity("opening the request")
	opened, isNew, err := d.forge.Submit(ctx, request)
	if err != nil {
		return fmt.Errorf("no request was opened: %w", err)
	}
	t.Request = &opened
	verb := "updated"
	if isNew {
		verb = "opened"
	}
	t.Voice.Alert(fmt.Sprintf("done: %s; %s %s", t.tally(), verb, text.Line(opened.URL)))
	return nil
}

func (t *Held) push(ctx context.Context, remote string) error {
	t.Voice.Activity("pushing")
	p, err := t.pushRequest(remote, "refs/heads/"+t.Ticket.Branch(), t.Tip)
	if err != nil {
		return err
	}
	if forward, _ := t.Here.Contains(t.Tip, t.Pushed); !forward {
		p.Replaces = t.Pushed // a person rebased, and only what Chalk itself pushed may be replaced
	}
	return t.pushApproved(ctx, p)
}
