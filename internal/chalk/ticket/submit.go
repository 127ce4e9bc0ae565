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
	"chock/internal/chalk/checklist"
	"chock/internal/checkout"
	"chock/internal/forge"
)

// destination is where a ticket's work goes. Forge is nil if it is only pushed.
type destination struct {
	remote string
	forge  *forge.Client
}

// destination has its remote set even if the forge is at error.
func (rm Remotes) destination(ctx context.Context, s chalkconf.Settings) (d destination, _ error) {
	var remote forge.Remote
	d.remote, remote = rm.Remote()
	if d.remote == "" {
		advice := "add one with `git remote add origin URL`"
		if s.AutoRequest {
			advice += ", or set CHALK_AUTO_MR=false"
		}
		return d, errors.New("the repository has no remote named origin; " + advice)
	}
	if s.Forge == "none" {
		return d, nil
	}
	_, upstream, err := rm.upstream(s)
	if err != nil {
		return d, err
	}
	place, err := rm.locate(rm.ResolveRemote(ctx, remote), rm.ResolveRemote(ctx, upstream), s)
	if err == nil {
		d.forge, err = forge.Connect(ctx, place)
	}
	return d, err
}

// ResolveRemote replaces an ssh alias with the host that it stands for. That serves to find the forge, and never for
// the repository's identity, which must not depend on one machine's ssh settings.
func (rm Remotes) ResolveRemote(ctx context.Context, remote forge.Remote) forge.Remote {
	return remote.Resolve(ctx, rm.remoteGit(ctx))
}

// finishTicket ends a run whose work is done.
func (rq requester) finishTicket(ctx context.Context) error {
	if rq.t.settings.AutoRequest {
		return rq.submit(ctx)
	}
	rq.t.Repo.Out.Alert(fmt.Sprintf("done: %s; the work is on %s, and was not pushed (CHALK_AUTO_MR=false)",
		rq.summarize(), rq.t.State.Branch))
	rq.t.Repo.Out.Alert("next: `chalk submit` pushes it and opens the request")
	return nil
}

func (rq requester) summarize() string {
	return fmt.Sprintf("%s, cost %s", text.Count(rq.t.State.Count(Loop), "loop"), rq.t.State.Spent().CostText())
}

// Submit pushes finished work and opens or updates its request. It returns the exit code.
func (t *LockedTicket) Submit(ctx context.Context) int {
	return t.closer().printNextSteps(func() error {
		if err := t.preparer().locate(); err != nil {
			return err
		}
		spec, err := t.Repo.files().specIn(t.State.Tip, t.State.Ticket)
		if err != nil {
			return notReady(err)
		}
		if open := spec.Open(); len(open) > 0 || len(spec.Checkpoints) == 0 {
			return notReadyf("%s is not finished, with %s open in the committed spec; run `chalk run`",
				t.State.Ticket, text.Count(len(open), "checkpoint"))
		}
		if err := t.preparer().useRubric(spec); err != nil {
			return err
		}
		if d := t.State.OpenDetention(); d != nil && d.From == t.State.Tip && !d.Unread {
			return notReadyf("%s is in detention (%s); hold office hours on %s first",
				t.State.Ticket, d.Lesson.Reason, d.Branch)
		}
		if changed, _, _ := t.Repo.files().uncommitted(); len(changed) > 0 {
			t.Repo.Out.Warn("uncommitted changes are not pushed: " + text.Line(text.ListSome(changed)))
		}
		t.State.Title = cmp.Or(text.Flatten(spec.Title, 200), t.State.Title)
		if err := t.requester().verifyRubric(ctx, spec); err != nil {
			return err
		}
		// A detention for work that must be read lasts until the person has said yes.
		if d := t.State.OpenDetention(); (d == nil || !d.Unread) && !t.State.Ended() {
			t.State.closeDetentions()
			t.State.Phase = Finished
		}
		return t.requester().submit(ctx)
	})
}

// verifyRubric makes the proof of commits that a person has added since the last one.
func (rq requester) verifyRubric(ctx context.Context, spec checklist.Spec) error {
	if proved, err := rq.t.isProved(); proved || err != nil {
		return err
	}
	if err := notReady(rq.t.settings.NeedRubric()); err != nil {
		return err
	}
	if err := rq.t.freshBench(ctx); err != nil {
		return err
	}
	r := &run{ticket: rq.t, spec: spec}
	if err := r.runBaseline(ctx); err != nil {
		return err
	}
	err := r.proveTip(ctx)
	if failed, ok := errors.AsType[*failure](err); ok {
		return withAdvice{
			notReadyf("%s on %s, so nothing was pushed", failed.reason, git.Short(rq.t.State.Tip)), failed.next,
		}
	}
	return err
}

func (rq requester) submit(ctx context.Context) error {
	if err := rq.publish(ctx); err != nil {
		return rq.pushRemedy(err)
	}
	rq.t.State.Phase = Submitted
	rq.t.State.Detail = ""
	rq.t.State.Overruled = false
	rq.t.State.Aftermath.Outcome = ""
	return rq.t.follower().answer(ctx)
}

func (rq requester) publish(ctx context.Context) error {
	d, forgeErr := rq.t.Repo.Remotes().destination(ctx, rq.t.settings)
	if d.remote == "" {
		return forgeErr
	}
	if d.forge != nil {
		d.forge.Limited = func(wait time.Duration) {
			rq.t.infof("the forge limits this token's rate; waiting %v", wait.Round(time.Second))
		}
	}
	if rq.t.State.Request != nil && d.forge != nil {
		if open, err := d.forge.Find(ctx, rq.t.State.Ticket.Branch(),
			rq.t.State.Request.Number); err != nil || open == nil {
			return cmp.Or(err, fmt.Errorf("the ticket's request, %s, was closed or merged, "+
				"and a ticket has only one; reopen it, or make a new ticket", rq.t.State.Request.URL))
		}
	}
	if err := rq.push(ctx, d.remote); err != nil {
		return fmt.Errorf("the push to %s failed: %w", d.remote, err)
	}
	rq.t.State.closeDetentions()
	rq.t.State.Phase = Finished
	rq.t.State.Pushed = rq.t.State.Tip
	rq.t.infof("pushed %s to %s as %s", git.Short(rq.t.State.Tip), d.remote, rq.t.State.Ticket.Branch())
	if err := rq.t.saveHere(); err != nil || forgeErr != nil {
		return cmp.Or(err, fmt.Errorf("no request was opened: %w", forgeErr))
	}
	if d.forge == nil {
		rq.t.Repo.Out.Alert("done: " + rq.summarize() + "; no request was opened (CHALK_FORGE=none)")
		return nil
	}
	if err := rq.t.journal.hold(ctx); err != nil {
		return fmt.Errorf("the request was not opened or updated: %w", err)
	}
	rq.t.Repo.Out.Activity("opening the request")
	isNew, err := rq.write(ctx, d.forge)
	if err != nil && rq.t.State.Request != nil {
		return fmt.Errorf("the request was not updated: %w", err)
	} else if err != nil {
		return fmt.Errorf("no request was opened: %w", err)
	}
	if err := rq.t.journal.addRequest(isNew); err != nil {
		return err
	}
	rq.route(ctx, d.forge)
	verb := "updated"
	if isNew {
		verb = "opened"
	}
	rq.t.Repo.Out.Alert(fmt.Sprintf("done: %s; %s %s", rq.summarize(), verb, text.Line(rq.t.State.Request.URL)))
	return nil
}

func (rq requester) push(ctx context.Context, remote string) error {
	rq.t.Repo.Out.Activity("pushing")
	p, err := rq.pushRequest(remote, "refs/heads/"+rq.t.State.Ticket.Branch(), rq.t.State.Tip)
	if err != nil {
		return err
	}
	if forward, _ := rq.t.Repo.Here.Contains(rq.t.State.Tip, rq.t.State.Pushed); !forward {
		p.Replaces = rq.t.State.Pushed // a person rebased, and only what Chalk itself pushed may be replaced
	}
	p.Notes = true
	rq.t.signing.wait()
	err = rq.pushApproved(ctx, p)
	if refused, ok := errors.AsType[*checkout.NotesError](err); ok {
		rq.t.Repo.Out.Warn(refused.Error())
		return nil
	}
	return err
}
