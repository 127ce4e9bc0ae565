package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/session/daemon"
)

// handover is a handover that a client waits for.
type handover struct {
	line *daemon.Conn
	once sync.Once
	// done closes once message and err are set, and reported closes once the client has received them.
	done, reported chan struct{}
	message        string
	err            error
}

func (l *handover) finish(message string, err error) {
	l.once.Do(func() {
		l.message = message
		l.err = err
		close(l.done)
	})
}

// plan describes this run for the next, as it is now.
func (h *host) plan() (daemon.Plan, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.options
	switch {
	case h.detached:
		return daemon.Plan{}, errors.New("the daemon has this session already")
	case o.Away != nil:
		return daemon.Plan{}, errors.New("it was started from another machine, and needs no terminal here")
	case h.handover != nil:
		return daemon.Plan{}, errors.New("the session is being handed over already")
	case o.Attempt != nil:
		return daemon.Plan{}, errors.New("it is one of several attempts, which share a budget in this process")
	case o.Program != nil:
		return daemon.Plan{}, errors.New("it runs a program, which needs the terminal where it was started")
	case o.Model == nil || !h.hasMessage:
		return daemon.Plan{}, errors.New("the session has no task to go on with")
	}
	setup := h.setup
	if setup.Model == "" { // a resume logs none if it is the same
		setup = o.Model.Setup()
	}
	dir, err := os.Getwd()
	plan := daemon.Plan{
		Dir:    dir,
		Root:   o.Project.Root,
		Subdir: o.Subdir,
		Ref:    h.ref,
		Choice: provider.Choice{
			Provider:  setup.Provider,
			Model:     setup.Model,
			Reasoning: config.Effort(setup.Reasoning),
		},
		Instructions: o.Instructions,
		Rules:        o.Rules,
		Publish:      o.Publish,
		Secrets:      o.Secrets,
		Variables:    o.Variables,
		DevShell:     o.DevShell,
		ExportDir:    o.ExportDir,
		ExportSyslog: o.ExportSyslog,
		NoNotices:    o.NoNotices,
		Branch:       o.Delivery.Branch,
		Apply:        o.Delivery.Mode,
		Request:      o.Delivery.Request,
		Servers:      o.Servers,
	}
	if o.MaxTurns > 0 {
		plan.MaxTurns = max(o.MaxTurns-h.turns, 1)
	}
	for _, b := range o.Operator.Bundles {
		if b.Path != config.MachineBundle {
			plan.Bundles = append(plan.Bundles, b.Path)
		}
	}
	return plan, err
}

// detach has the daemon get ready first, so that most failures cost the session nothing.
func (h *host) detach(w http.ResponseWriter, r *http.Request) {
	l := &handover{done: make(chan struct{}), reported: make(chan struct{})}
	defer close(l.reported)
	_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that hangs up
	plan, err := h.plan()
	if err == nil {
		l.line, err = daemon.Offer(r.Context(), h.options.Dirs, plan)
	}
	if err == nil {
		defer l.line.Close()
		err = h.awaitHandover(r.Context(), l)
	}
	message := l.message
	status := http.StatusOK
	if err != nil {
		message = "the session stays where it is: " + err.Error()
		status = http.StatusConflict
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(message))) // the process is about to end
	w.WriteHeader(status)
	_, _ = io.WriteString(w, message)
	_ = http.NewResponseController(w).Flush()
}

func (h *host) awaitHandover(ctx context.Context, l *handover) (err error) {
	h.update(func() {
		if err = h.options.Inbox.RequestHandover(); err == nil {
			h.handover = l
			h.lastHandover = l
		}
	})
	if err != nil {
		return err
	}
	defer h.update(func() { h.handover = nil })
	h.Info("handing over to the daemon, at the end of this turn")
	select {
	case <-l.done:
	case <-ctx.Done():
		if h.options.Inbox.CancelHandover() {
			return ctx.Err()
		}
		<-l.done
	}
	return l.err
}

// completeHandover passes the lock to the daemon's child, and reports whether that now runs the session.
func (h *host) completeHandover(o session.Outcome) bool {
	h.mu.Lock()
	l := h.handover
	h.mu.Unlock()
	if err := l.line.Give(o.Handover); err != nil {
		h.Warn("the daemon could not take the session, so it goes on here: " + err.Error())
		h.options.Inbox.Reopen()
		l.finish("", err)
		return false
	}
	_ = o.Handover.Log.Close() // the child's copy keeps the lock
	message := fmt.Sprintf("session %s is %s\nto follow it: chock attach %[1]s\nfrom a browser or a phone: chock serve",
		h.ref.ID, text.Line(o.Detail))
	h.Info(message)
	l.finish(message, nil)
	return true
}
