package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/broadcast"
	"chock/internal/base/exit"
	"chock/internal/config"
	"chock/internal/protocol"
	"chock/internal/session"
	"chock/internal/session/home"
	"chock/internal/session/host"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// run is one run of the session. To the session it is the screen, the person who answers, and their machine.
type run struct {
	id       string
	dirs     config.Dirs
	host     config.Host
	identity sessionlog.Identity
	// attended is set if the run began with a person there. Its questions then wait for them to come back.
	attended, converses, offersOnly bool

	inbox *session.Inbox
	stop  context.CancelCauseFunc
	copy  projectCopy
	// joined announces each change of the followers, and over closes once the keeper has let go of the run.
	joined broadcast.Signal
	over   chan struct{}

	mu        sync.Mutex
	followers []*follower
	ended     bool
	// These tell a laptop that joins how things stand.
	activity protocol.Activity
	idle     *protocol.Idle
	question *openQuestion
	// source is set while work is on offer.
	source home.Host
	// answerFiles is where the run saves answers, and answers is what the laptop sent for them.
	answerFiles map[string]string
	answers     link.Answers
	// laptopPaths has a message name the person's own files, and not this run's copies of them.
	laptopPaths *strings.Replacer

	ports map[int]func() (net.Conn, error)
	// models holds what the laptop has sent of each provider, and keys the inputs that it has sent.
	models map[string]link.Model
	keys   map[string]bool
}

type openQuestion struct {
	protocol.Question
	answer chan protocol.Answer
}

func newRun(id string, dirs config.Dirs, start link.Start, stop context.CancelCauseFunc) *run {
	r := &run{
		id:         id,
		dirs:       dirs,
		host:       start.Host,
		identity:   start.Identity,
		converses:  start.Flags.Converses,
		offersOnly: start.Flags.OffersOnly,
		inbox:      session.NewInbox(),
		stop:       stop,
		over:       make(chan struct{}),
		ports:      map[int]func() (net.Conn, error){},
		models:     map[string]link.Model{},
		keys:       map[string]bool{},
	}
	r.copy.run = r
	r.laptopPaths = strings.NewReplacer()
	return r
}

// perform takes the run from its start to its last update.
func (r *run) perform(ctx context.Context, start link.Start) {
	outcome, err := r.runSession(ctx, start)
	end := protocol.Ended{Outcome: protocol.Outcome{Reason: outcome.Reason, Code: outcome.Code, Detail: outcome.Detail}}
	if err != nil {
		end = protocol.Ended{Outcome: protocol.Outcome{Code: exit.CodeOf(err), Detail: err.Error()}, NeverBegan: true}
	}
	last := link.Wrap(end)
	last.Answer = outcome.Answer
	r.mu.Lock()
	r.ended = true
	r.postLocked(last)
	r.mu.Unlock()
}

func (r *run) runSession(ctx context.Context, start link.Start) (session.Outcome, error) {
	defer r.copy.release()
	if err := r.copy.open(ctx, start.Mirror); err != nil {
		return session.Outcome{}, err
	}
	o, cleanUp, err := r.options(ctx, start)
	defer cleanUp()
	if err != nil {
		return session.Outcome{}, exit.Misuse{Err: err}
	}
	return host.Run(ctx, o)
}

// join reports false if the run has ended.
func (r *run) join(f *follower) bool {
	defer r.joined.Notify()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return false
	}
	r.followers = append(r.followers, f)
	f.post(link.Wrap(r.activity))
	if r.idle != nil {
		f.post(link.Wrap(*r.idle))
	}
	if r.question != nil {
		q := r.question.Question
		q.Shown = false
		f.post(link.Wrap(q))
	}
	f.post(link.Update{Applying: new(r.source != nil)})
	r.postAnswersLocked()
	f.post(link.Update{CaughtUp: true})
	return true
}

func (r *run) leave(f *follower) {
	defer r.joined.Notify()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.followers = slices.DeleteFunc(slices.Clone(r.followers), func(other *follower) bool { return other == f })
}

func (r *run) postLocked(u link.Update) {
	for _, f := range r.followers {
		f.post(u)
	}
}

func (r *run) post(u link.Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.postLocked(u)
}

// tell passes one of the session's updates on, and keeps what a laptop that joins later must know.
func (r *run) tell(update protocol.Update) {
	event, _ := update.(protocol.Event)
	_, begins := event.Body.(sessionlog.SessionConfig)
	if begins && event.Subagent == "" {
		r.copy.release()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch u := update.(type) {
	case protocol.Notice:
		u.Text = r.laptopPaths.Replace(u.Text)
		update = u
	case protocol.Activity:
		r.activity = u
		if u != "" {
			r.idle = nil
		}
	case protocol.Idle:
		r.idle = &u
	case protocol.Event:
		if _, answered := u.Body.(sessionlog.ApprovalAnswer); answered || begins {
			r.postAnswersLocked()
		}
	}
	r.postLocked(link.Wrap(update))
}

func (r *run) screen() host.Screen { return host.Updates(r.tell) }

// Present implements approval.Approver.
func (r *run) Present() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attended || slices.ContainsFunc(r.followers, func(f *follower) bool { return f.attends })
}

// Ask implements approval.Approver. A lost connection answers nothing, so the question stays open.
func (r *run) Ask(ctx context.Context, q protocol.Question) (protocol.Answer, error) {
	open := &openQuestion{Question: q, answer: make(chan protocol.Answer, 1)}
	// A question at the start may wait for hours, which must not hold up the project's other sessions.
	takeAgain := r.copy.yield()
	r.mu.Lock()
	r.question = open
	r.postLocked(link.Wrap(q))
	r.mu.Unlock()
	var answer protocol.Answer
	var err error
	select {
	case answer = <-open.answer:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	r.mu.Lock()
	r.question = nil
	r.postLocked(link.Wrap(protocol.QuestionClosed(q.ID)))
	r.mu.Unlock()
	if err := takeAgain(); err != nil {
		r.stop(err)
	}
	return answer, err
}

func (r *run) answer(reply protocol.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.question != nil && r.question.ID == reply.Question {
		r.question.answer <- reply.Answer
		r.question = nil
	}
}

func (r *run) withdraw(_ *link.Stream, key string) (bool, error) {
	defer r.post(link.Update{})
	return r.inbox.Withdraw(key)
}

// Host implements session.Away.
func (r *run) Host() config.Host { return r.host }

// Identity implements session.Away.
func (r *run) Identity() sessionlog.Identity { return r.identity }

// Refresh implements session.Away.
func (r *run) Refresh(ctx context.Context) (release func(), _ error) {
	return r.copy.release, r.copy.refresh(ctx, link.ToSync)
}

// Publish implements session.Away.
func (r *run) Publish(port int, connect func() (net.Conn, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ports[port] = connect
}

func (r *run) reachPort(s *link.Stream, port int) (link.None, error) {
	r.mu.Lock()
	connect := r.ports[port]
	r.mu.Unlock()
	if connect == nil {
		return link.None{}, fmt.Errorf("port %d is not published", port)
	}
	conn, err := connect()
	if err == nil {
		s.Splice(conn)
	}
	return link.None{}, err
}

// withLaptop calls use with the newest laptop's link, and again with the next one each time that it is lost.
// A laptop that joins takes over at once, since an older connection may be dead without anyone knowing yet.
func (r *run) withLaptop(ctx context.Context, use func(context.Context, *link.Link) error) error {
	for {
		joined := r.joined.Next()
		r.mu.Lock()
		followers := r.followers
		r.mu.Unlock()
		if len(followers) > 0 {
			err := untilSignal(ctx, joined, func(ctx context.Context) error {
				return use(ctx, followers[len(followers)-1].link)
			})
			if !errors.Is(err, link.ErrLost) {
				return err
			}
		}
		select {
		case <-joined:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// untilSignal runs work, and cancels it as a lost connection would if the channel closes first.
func untilSignal(ctx context.Context, signal <-chan struct{}, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-signal:
			cancel(link.ErrLost)
		case <-ctx.Done():
		}
	}()
	return work(ctx)
}
