package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"chock/internal/base/exit"
	"chock/internal/protocol"
	"chock/internal/sessionlog"
)

// client talks to the session.
type client struct{ *model }

func (m *model) client() client { return client{m} }

// send gives the session an input. The first one opens the session.
func (m client) send(input protocol.Input) {
	var err error
	if m.conn == nil {
		err = m.open(input)
	} else {
		err = m.conn.Send(input)
	}
	if err != nil && input.Kind != protocol.QuitInput {
		m.addNotice(failure, fmt.Sprintf("%v\nthis was not sent: %s", err, input))
		m.input.giveBack(input.String())
		return
	}
	m.setBusy()
}

func (m client) setBusy() {
	if !m.busy {
		m.busy = true
		m.since = time.Now()
	}
}

func (m client) open(inputs ...protocol.Input) error {
	request := protocol.OpenRequest{Session: m.Resume, Model: m.chosen, Inputs: inputs}
	if request.Session == "" {
		request.Session = m.Project.NewSessionID()
	}
	conn, err := m.Project.Open(m.ctx, request, m.bridge.receive)
	if err != nil {
		return err
	}
	m.conn = conn
	m.setBusy()
	return nil
}

// reopen shows an earlier session's transcript, and opens that session.
func (m client) reopen(id string) {
	showsReasoning := m.log.showsReasoning
	m.log = newTranscript()
	m.log.showsReasoning = showsReasoning
	m.completion.prompts = nil
	m.window.top = nil
	m.Resume = id
	_ = m.Project.History(id, m.log.replay) // opening the session reports a broken log
	for _, message := range m.log.messages {
		e, _ := m.input.recall(message.text)
		m.input.remember(e)
	}
	if err := m.open(); err != nil {
		m.addNotice(failure, err.Error())
	}
}

func (m client) quit() {
	m.done = m.conn == nil
	if !m.done && !m.closing {
		m.closing = true
		m.send(protocol.Input{Kind: protocol.QuitInput})
	}
}

// ended handles the end of a run: it leaves, opens the next session, or gives back the input of a run that never began.
func (m client) ended(end protocol.Ended) {
	waiting, _ := m.conn.Queued()
	// The session's next run delivers what is in the log.
	waiting = slices.DeleteFunc(waiting, func(input protocol.Input) bool { return input.Logged })
	if m.closing || m.ctx.Err() != nil {
		for _, input := range waiting {
			if input.IsMessage() {
				m.addNotice(warning, "the session never began, so this was not sent: "+input.String())
			}
		}
	}
	m.conn = nil
	m.busy = false
	m.outcome = end.Outcome
	m.err = nil
	if end.NeverBegan {
		m.err = exit.WithCode(end.Code, errors.New(end.Detail))
	}
	switch next := m.next; {
	case m.ctx.Err() != nil || next == "" && (m.closing || !end.NeverBegan):
		m.done = true
	case next != "":
		farewell := m.partingNotices
		m.closing = false
		m.next = ""
		m.partingNotices = nil
		m.reopen(next)
		m.log.blocks = append(m.log.blocks, farewell...)
	default:
		m.addNotice(failure, end.Detail)
		for _, input := range slices.Backward(waiting) {
			m.input.giveBack(input.String())
		}
	}
}

func (m client) detach() {
	if m.conn == nil {
		m.addNotice(failure, "there is no session yet; send a message first")
		return
	}
	m.addNotice(note, "asking the daemon to get ready")
	go func(conn protocol.Conn) {
		if err := conn.Detach(m.ctx); err != nil {
			m.bridge.receive(protocol.Notice{Level: protocol.Failure, Text: err.Error()})
		}
	}(m.conn)
}

// resume is the /resume command.
func (m client) resume(prefix string) {
	if prefix == "" {
		m.offer("Go on with which session?",
			func() ([]protocol.Option, error) { return resumable(m.Project) }, m.resume)
		return
	}
	id, err := m.Project.FindSession(prefix)
	if err != nil {
		m.addNotice(failure, err.Error())
		return
	}
	m.choosing = true
	go func() {
		chosen, err := m.Project.ChooseModel(m.ctx, protocol.ModelRequest{Session: id})
		m.bridge.post(func(m *model) { m.client().switchSession(id, chosen, err) })
	}()
}

// switchSession changes to an earlier session, once its model has been found.
func (m client) switchSession(id string, chosen protocol.Model, err error) {
	m.choosing = false
	if err != nil {
		m.addNotice(failure, err.Error())
		return
	}
	m.chosen = chosen
	if m.conn != nil {
		m.next = id
		m.quit()
		return
	}
	m.reopen(id)
}

func resumable(project protocol.Project) (options []protocol.Option, _ error) {
	sessions, err := project.Sessions()
	for _, s := range sessions {
		if s.State == sessionlog.Running || s.State == sessionlog.Damaged || s.TicketBranch != "" {
			continue
		}
		options = append(options, protocol.Option{
			Value:  s.ID,
			Label:  cmp.Or(s.Title, "(no message)"),
			Detail: fmt.Sprintf("%s · %s · %s", s.Start.Local().Format("Jan 2 15:04"), s.StateText(), s.CostText()),
		})
	}
	if len(options) == 0 {
		return nil, cmp.Or(err, errors.New("this project has no earlier session"))
	}
	return options, nil
}
