package laptop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"chock/internal/base/exit"
	"chock/internal/protocol"
	"chock/internal/session/host"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// follow joins or starts the run, and passes its updates on until it ends.
func (r *Run) follow(ctx context.Context) (end protocol.Ended, _ error) {
	r.screen().Activity("reaching " + string(r.client.host))
	l, err := r.client.connect(ctx, r.ref.ID)
	if err != nil {
		return end, err
	}
	wasRunning := MayBeRunning(r.ref) && r.request.Flags == nil
	r.update(func() {
		r.link = l
		r.underWay = wasRunning
	})
	go l.Serve(r.routes())
	s, err := link.Follow.Begin(ctx, l, link.FollowRequest{Attends: r.request.Attends})
	if err != nil {
		return end, err
	}
	defer s.Close()
	var status link.Status
	if err := s.Receive(&status); err != nil {
		return end, err
	}
	if status.Running {
		err = r.join(ctx, status)
	} else {
		err = r.begin(ctx, s, status)
	}
	if err != nil {
		return end, err
	}
	go r.writeOrders(s)
	go r.copyWhenAsked(s.Context())
	if end, err = r.readUpdates(s); err != nil {
		return end, err
	}
	return r.conclude(ctx, end)
}

// join takes up a run that is under way.
func (r *Run) join(ctx context.Context, status link.Status) error {
	if f := r.request.Flags; f != nil && (f.Task != "" || f.OffersOnly || f.Converses != status.Converses) {
		return exit.Misusef("session %s is running on %s; to follow it: chock attach %[1]s\n"+
			"to stop it: chock stop %[1]s", r.ref.ID, r.client.host)
	}
	if r.request.Flags != nil {
		r.screen().Info(fmt.Sprintf("session %s is still running on %s, with the flags that it was started with",
			r.ref.ID, r.client.host))
	}
	rec, err := readRecord(r.ref)
	if err != nil {
		return err
	}
	r.update(func() {
		r.underWay = true
		r.converses = status.Converses
		if r.request.Stops {
			r.orders = append(r.orders, link.Order{Signal: int(syscall.SIGTERM)})
		}
	})
	r.resend(rec)
	if err := r.catchUp(ctx, false); err != nil {
		return err
	}
	if r.request.Brief {
		return nil
	}
	for _, port := range rec.Flags.Publish {
		if err := r.listen(port); err != nil {
			r.screen().Warn(err.Error())
		}
	}
	return nil
}

// catchUp copies the log, and gives the client the events that it has not shown.
func (r *Run) catchUp(ctx context.Context, all bool) error {
	if err := r.copyRecords(ctx, all); err != nil || logSize(r.ref.Path) == 0 {
		return err
	}
	if r.request.SkipsEarlier {
		return nil
	}
	return host.ReadEvents(r.ref, func(e protocol.Event) { r.tell(e) })
}

func logSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// begin starts the run that was asked for, or the one whose start was cut.
func (r *Run) begin(ctx context.Context, s *link.Stream, status link.Status) error {
	if r.ref.Host() != "" {
		if err := r.catchUp(ctx, true); err != nil {
			return err
		}
		if err := r.countersign(); err != nil {
			return err
		}
		if err := r.ship(ctx, r.screen().Warn); err != nil {
			return err
		}
	}
	rec, err := readRecord(r.ref)
	if err != nil {
		return err
	}
	flags := r.request.Flags
	wasCut := rec.Pending && rec.LogSize == logSize(r.ref.Path)
	switch {
	case wasCut && !r.request.Stops && (flags == nil || flags.Task == "" && flags.Converses == rec.Flags.Converses):
		flags = &rec.Flags
		r.resend(rec)
	case flags == nil:
		return errors.Join(ErrNotRunning, r.settle(rec))
	default:
		r.reportUnsent(rec)
	}
	start, err := r.prepare(ctx, *flags, rec, status.HasLog)
	if err != nil {
		if exit.CodeOf(err) == exit.FaultCode {
			err = exit.Misuse{Err: err}
		}
		return err
	}
	r.update(func() {
		r.underWay = true
		r.converses = flags.Converses
	})
	return s.Send(start)
}

func (r *Run) writeOrders(s *link.Stream) {
	for {
		var orders []link.Order
		err := r.await(s.Context(), func() bool {
			orders = r.orders
			r.orders = nil
			return len(orders) > 0
		})
		for _, order := range orders {
			if err == nil {
				err = s.Send(order)
			}
		}
		if err != nil { // the reader learns of it too
			s.Close()
			return
		}
	}
}

func (r *Run) readUpdates(s *link.Stream) (protocol.Ended, error) {
	for {
		var u link.Update
		if err := s.Receive(&u); err != nil {
			return protocol.Ended{}, err
		}
		r.takeStanding(u.Standing)
		update, err := u.Unwrap()
		if err != nil {
			return protocol.Ended{}, err
		}
		// Nothing of the host's is shown during this machine's question, or it could pass for part of that.
		if err := r.await(s.Context(), func() bool { return r.deciding == 0 }); err != nil {
			return protocol.Ended{}, err
		}
		switch v := update.(type) {
		case nil:
			r.takeOwn(u)
		case protocol.Ended:
			r.answer = u.Answer
			return v, nil
		case protocol.Event:
			r.tell(v)
			r.askForCopy()
		default:
			r.tell(v)
		}
	}
}

// takeOwn deals with an update that is for this package, and not for the client.
func (r *Run) takeOwn(u link.Update) {
	switch {
	case u.Progress != nil && r.request.Progress != nil:
		r.request.Progress(*u.Progress)
	case u.Applying != nil:
		r.update(func() { r.applying = *u.Applying })
	case u.CaughtUp:
		r.update(func() { r.caughtUp = true })
	case u.Answers != nil:
		if err := r.saveAnswers(u.Answers); err != nil {
			r.screen().Warn("your answer holds for this run only, as it cannot be saved: " + err.Error())
		}
	}
}

// conclude brings the rest of the log home, and checks it.
func (r *Run) conclude(ctx context.Context, end protocol.Ended) (protocol.Ended, error) {
	if end.Code < 0 || end.Code > 255 || end.NeverBegan && end.Code == 0 {
		end.Code = exit.FaultCode
	}
	if end.NeverBegan {
		r.err = exit.WithCode(end.Code, errors.New(end.Detail))
		return end, r.forgetStart()
	}
	if err := r.copyRecords(ctx, true); err != nil {
		return end, err
	}
	if err := r.countersign(); err != nil {
		return end, err
	}
	rec, err := readRecord(r.ref)
	if err != nil {
		return end, err
	}
	rec.Unsent = nil // the host has taken them, or the client has them back
	if err := r.settle(rec); err != nil {
		return end, err
	}
	if err := r.ship(ctx, r.screen().Warn); err != nil {
		r.screen().Fail(err.Error())
		end.Outcome = protocol.Outcome{Reason: sessionlog.AuditGap, Code: exit.CodeOf(err), Detail: err.Error()}
	}
	return end, nil
}
