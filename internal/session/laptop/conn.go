package laptop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/session/link"
)

// A client calls these from the goroutine that draws its screen, so only Withdraw waits for the host.

// Send implements protocol.Conn.
func (r *Run) Send(input protocol.Input) error {
	if input.Key == "" {
		input.Key = protocol.NewKey()
	}
	switch input.Kind {
	case protocol.AddDirInput, protocol.ExportInput:
		return fmt.Errorf("%s does not work in a session on another machine", input.Kind)
	case protocol.PublishInput:
		if err := r.publish(input.Text); err != nil {
			return err
		}
	case protocol.ModelInput:
		go r.switchModel(input)
		return nil
	}
	return r.queue(link.Order{Input: &input})
}

func (r *Run) queue(order link.Order) (err error) {
	r.update(func() {
		if r.closed {
			err = session.ErrClosed
			return
		}
		r.orders = append(r.orders, order)
		if order.Input != nil {
			r.inputs = append(r.inputs, *order.Input)
			r.syncWanted = r.syncWanted || order.Input.Kind == protocol.SyncInput
		}
	})
	return err
}

func (r *Run) publish(typed string) error {
	port, err := strconv.Atoi(typed)
	if err != nil || port < 1 || port > 65535 {
		return errors.New("give a port from 1 to 65535, as in /publish 3000")
	}
	if err := r.listen(port); err != nil || r.ref.Host() == "" { // a start records the ports that are open by then
		return err
	}
	return changeRecord(r.ref, func(rec *record) { rec.Flags.Publish = append(rec.Flags.Publish, port) })
}

// switchModel sends the new model's provider along, which may take the person's consent.
func (r *Run) switchModel(input protocol.Input) {
	choice := provider.Choice{
		Provider:  input.Model.Provider,
		Model:     input.Model.Name,
		Reasoning: config.Effort(input.Model.Reasoning),
	}
	model, err := r.holdModel(r.ctx, choice)
	if err == nil {
		err = changeRecord(r.ref, func(rec *record) { rec.choose(model) })
	}
	if err == nil {
		err = r.queue(link.Order{Input: &input, Model: &model})
	}
	if err != nil {
		r.tell(protocol.InputFailed{Detail: "the model stays as it is: " + err.Error()})
		r.tell(protocol.Idle{})
	}
}

// takeStanding notes the host's queue, and forgets the inputs that have joined it.
func (r *Run) takeStanding(standing *link.Standing) {
	if standing == nil {
		return
	}
	var allTaken bool
	r.update(func() {
		taken := min(max(standing.Taken-r.taken, 0), len(r.inputs))
		r.inputs = r.inputs[taken:]
		r.taken += taken
		r.standing = *standing
		allTaken = r.recordHasUnsent && len(r.inputs) == 0
		r.recordHasUnsent = r.recordHasUnsent && !allTaken
	})
	if allTaken {
		_ = changeRecord(r.ref, func(rec *record) { rec.Unsent = nil }) // the host drops a message that it has had
	}
}

// unsent returns the messages that the host has not been seen to take.
func (r *Run) unsent() []protocol.Input {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recordHasUnsent = true
	return slices.DeleteFunc(slices.Clone(r.inputs), func(input protocol.Input) bool { return !input.IsMessage() })
}

func (r *Run) keepUnsent() error {
	unsent := r.unsent()
	if len(unsent) == 0 {
		return nil
	}
	if err := changeRecord(r.ref, func(rec *record) { rec.Unsent = unsent }); err != nil {
		return fmt.Errorf("this may not have been sent, and cannot be kept (%w): %s", err, unsent[0])
	}
	return nil
}

// resend queues the messages that an earlier connection may have lost, ahead of any new ones.
func (r *Run) resend(rec record) {
	var orders []link.Order
	for _, input := range rec.Unsent {
		orders = append(orders, link.Order{Input: &input})
	}
	r.update(func() {
		r.orders = append(orders, r.orders...)
		r.inputs = slices.Concat(rec.Unsent, r.inputs)
		r.recordHasUnsent = len(rec.Unsent) > 0
	})
}

func (r *Run) reportUnsent(rec record) {
	for _, input := range rec.Unsent {
		r.screen().Warn("the connection was lost as this was being sent, so the agent may not have had it: " +
			text.Cut(input.String(), 4000))
	}
}

// Queued implements protocol.Conn.
func (r *Run) Queued() (waiting []protocol.Input, busy bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting = slices.Clone(r.standing.Waiting)
	for _, input := range r.inputs {
		if !slices.ContainsFunc(waiting, func(there protocol.Input) bool { return there.Key == input.Key }) {
			waiting = append(waiting, input)
		}
	}
	return waiting, r.standing.Busy
}

// Withdraw implements protocol.Conn.
func (r *Run) Withdraw(key string) (withdrawn bool, err error) {
	hasKey := func(input protocol.Input) bool { return input.Key == key }
	var l *link.Link
	r.update(func() {
		l = r.link
		at := slices.IndexFunc(r.orders, func(o link.Order) bool { return o.Input != nil && hasKey(*o.Input) })
		withdrawn = at >= 0
		if withdrawn {
			r.orders = slices.Delete(r.orders, at, at+1)
			r.inputs = slices.DeleteFunc(r.inputs, hasKey)
		}
	})
	if withdrawn || l == nil {
		return withdrawn, nil
	}
	silence := fmt.Errorf("%s does not answer, so the message may still be waiting there", r.client.host)
	ctx, cancel := context.WithTimeoutCause(context.Background(), 3*time.Second, silence)
	defer cancel()
	if withdrawn, err = link.Withdraw.Do(ctx, l, key); withdrawn {
		r.update(func() { r.standing.Waiting = slices.DeleteFunc(slices.Clone(r.standing.Waiting), hasKey) })
	}
	return withdrawn, err
}

// Interrupt implements protocol.Conn.
func (r *Run) Interrupt() { _ = r.queue(link.Order{Interrupt: true}) }

// Control implements protocol.Conn. It does not wait to learn whether a command is running.
func (r *Run) Control(control protocol.Control) bool {
	return r.queue(link.Order{Control: control}) == nil
}

// Answer implements protocol.Conn. The answer to a question of this machine's never leaves it.
func (r *Run) Answer(reply protocol.Reply) {
	r.mu.Lock()
	answer, isOwn := r.questions[reply.Question]
	delete(r.questions, reply.Question)
	r.mu.Unlock()
	if isOwn {
		answer <- reply.Answer
	} else {
		_ = r.queue(link.Order{Reply: &reply}) // a question that lost its answer is asked again at the next attach
	}
}

// Detach implements protocol.Conn. The session is in a process of its own already, so this only hangs up.
func (r *Run) Detach(ctx context.Context) error {
	if err := r.await(ctx, func() bool { return r.caughtUp || r.closed }); err != nil {
		return err
	}
	r.hangUp(errLeft)
	return nil
}

// Leave implements protocol.Conn.
func (r *Run) Leave() { _ = r.Detach(context.Background()) }

// person puts this machine's own questions to the client.
type person struct{ *Run }

// Present implements approval.Approver.
func (p person) Present() bool { return p.request.Attends || p.request.Waits }

// Ask implements approval.Approver.
func (p person) Ask(ctx context.Context, q protocol.Question) (protocol.Answer, error) {
	q.ID = rand.Text()
	answer := make(chan protocol.Answer, 1)
	p.update(func() { p.questions[q.ID] = answer })
	defer p.update(func() { delete(p.questions, q.ID) })
	p.tell(q)
	defer p.tell(protocol.QuestionClosed(q.ID))
	select {
	case a := <-answer:
		return a, nil
	case <-ctx.Done():
		return protocol.Answer{}, context.Cause(ctx)
	}
}
