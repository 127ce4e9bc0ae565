package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chock/internal/agent/skills"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/session"
	"chock/internal/session/remote"
	"chock/internal/sessionlog"
)

// command is a built-in one. With no run, it is a wish of the same name for the session.
type command struct {
	name, takes, does string
	run               func(m *model, argument string)
}

func commands() (all []command) {
	for _, c := range session.Commands {
		all = append(all, command{string(c.Kind), c.Args, c.Summary, nil})
	}
	return append(all, []command{
		{"/model", "[PROVIDER] [MODEL]", "go on with another model", (*model).switchModel},
		{"/resume", "[ID]", "go on with an earlier session", (*model).resume},
		{"/detach", "", "let the daemon finish the work, and leave", (*model).detach},
		{"/usage", "", "show the tokens and the cost", (*model).usage},
		{"/help", "", "list the commands and keys", (*model).help},
		{"/quit", "", "offer what is not applied yet, and leave", func(m *model, _ string) { m.quit() }},
	}...)
}

func builtIn(name string) (command, bool) {
	for _, c := range commands() {
		if c.name == name || c.name == "/quit" && name == "/exit" {
			return c, true
		}
	}
	return command{}, false
}

// submit acts on what is in the input, which stays there if that cannot be done.
func (m *model) submit() {
	words, images := m.input.message()
	if m.question != nil {
		m.settle(words, words)
		return
	}
	if words == "" || m.closing {
		return
	}
	act, err := m.read(words, images)
	m.window.top = nil
	if err != nil {
		m.tell(failure, err.Error())
		return
	}
	m.input.take()
	act()
}

func (m *model) read(words string, images []chat.Image) (act func(), _ error) {
	input := session.Input{Kind: session.MessageInput, Text: words, Images: images}
	name, argument, isCommand := skills.Invocation(words)
	c, isBuiltIn := builtIn("/" + name)
	switch line, isLine := strings.CutPrefix(words, "!"); {
	case len(words) > session.MaxTask:
		return nil, fmt.Errorf("a message is at most %s; save it as a file, and name that", text.Size(session.MaxTask))
	case isLine && text.Blank(line):
		return nil, errors.New("put a command after the !, as in !ls")
	case isLine:
		return func() { m.send(session.Input{Kind: session.ShellInput, Text: strings.TrimSpace(line)}) }, nil
	case !isCommand:
	case isBuiltIn && c.takes == "" && argument != "":
		return nil, fmt.Errorf("%s takes nothing after it; a stored command of that name is /project:%s or /operator:%[2]s", c.name, name)
	case isBuiltIn && c.run != nil:
		return func() { c.run(m, argument) }, nil
	case isBuiltIn:
		input.Kind = session.InputKind(c.name)
		input.Text = argument
	default:
		if err := m.known(name); err != nil {
			return nil, err
		}
	}
	more, err := m.named(words)
	input.Images = append(input.Images, more...)
	if err == nil && len(input.Images) > 0 && !m.Model.Setup().Images {
		err = fmt.Errorf("%s is not known to take images; give it .images = true under .models in config.zon, or pick another with /model", m.Model.Setup().Model)
	}
	return func() { m.send(input) }, err
}

func (m *model) known(name string) error {
	stored := m.Commands()
	if _, err := stored.Find(name); err == nil {
		return nil
	}
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	for _, item := range stored.Items {
		names = append(names, "/"+item.Name)
	}
	return errors.New(strings.Join(append([]string{fmt.Sprintf("there is no command /%s; did you mean %s?", name, text.Nearest("/"+name, names))}, stored.LeftOut...), "\n"))
}

func (m *model) switchModel(words string) {
	if words == "" {
		m.offer("Go on with which model?", m.Models, m.switchModel)
		return
	}
	m.chooseModel(words)
}

// chooseModel may have to ask a server, so keys wait for it and the screen does not. With no words, it is the run's own choice.
func (m *model) chooseModel(words string) {
	m.choosing = true
	go func() {
		chosen, err := m.Choose(words)
		m.bridge.post(func(m *model) { m.takeModel(words, chosen, err) })
	}()
}

func (m *model) takeModel(words string, chosen session.Model, err error) {
	m.choosing = false
	switch {
	case err != nil && words == "":
		m.err = exit.Misuse{Err: err}
		m.done = true
	case err != nil:
		m.tell(failure, err.Error())
	case m.inbox != nil:
		m.Model = chosen
		m.send(session.Input{Kind: session.SwitchModel, Text: words, Model: chosen})
	case words != "":
		m.Model = chosen
		m.tell(note, fmt.Sprintf("the model is now %s on %s", chosen.Setup().Model, chosen.Setup().Provider))
	default:
		m.Model = chosen
		if m.Resume != nil {
			m.reopen(*m.Resume)
		} else if m.Pick {
			m.resume("")
		}
	}
}

func (m *model) detach(string) {
	if m.inbox == nil {
		m.tell(failure, "there is no session yet; send a message first")
		return
	}
	m.tell(note, "asking the daemon to get ready")
	go func(ref sessionlog.Ref) {
		if _, err := remote.NewClient(m.Dirs, ref).Detach(m.ctx); err != nil {
			m.bridge.Fail(err.Error())
		}
	}(m.ref)
}

func (m *model) store() (sessionlog.Store, string) {
	return sessionlog.Store(m.Dirs.Sessions()), config.ProjectKey(m.root)
}

func (m *model) resume(id string) {
	store, project := m.store()
	if id == "" {
		m.offer("Go on with which session?", func() ([]Option, error) { return resumable(store, project) }, m.resume)
		return
	}
	ref, err := store.Find(project, id)
	switch {
	case err != nil:
		m.tell(failure, err.Error())
	case ref.ProjectKey() != project:
		m.tell(failure, "session "+ref.ID+" belongs to another project; go on with it from there")
	case ref.TicketBranch() != "":
		m.tell(failure, session.RefuseTicket(ref).Error())
	default:
		m.choosing = true
		go func() {
			chosen, err := m.ChooseFor(ref)
			m.bridge.post(func(m *model) { m.goOnWith(ref, chosen, err) })
		}()
	}
}

// goOnWith changes to an earlier session, once its model is found.
func (m *model) goOnWith(ref sessionlog.Ref, chosen session.Model, err error) {
	m.choosing = false
	if err != nil {
		m.tell(failure, err.Error())
		return
	}
	m.Model = chosen
	if m.inbox != nil {
		m.next = &ref
		m.quit()
		return
	}
	m.reopen(ref)
}

func resumable(store sessionlog.Store, project string) (options []Option, _ error) {
	refs, err := store.List(project)
	for _, ref := range slices.Backward(refs) {
		s := ref.Summarize()
		if s.Parent == "" && s.State != sessionlog.Running && s.State != sessionlog.Damaged && ref.TicketBranch() == "" {
			options = append(options, Option{ref.ID, cmp.Or(s.Title, "(no message)"), fmt.Sprintf("%s · %s · %s", s.Start.Local().Format("Jan 2 15:04"), s.State, s.CostText())})
		}
	}
	if len(options) == 0 {
		return nil, cmp.Or(err, errors.New("this project has no earlier session"))
	}
	return options, nil
}

func (m *model) usage(string) {
	var rows []string
	for origin, t := range m.log.spent {
		rows = append(rows, fmt.Sprintf("%s\t%s, %s; tokens: %d in, %d read from cache, %d written to it, %d out\n",
			text.Line(origin.Model+" on "+origin.Provider), text.Count(t.Turns, "turn"), t.CostText(), t.Input, t.CacheRead, t.CacheWrite, t.Output))
	}
	slices.Sort(rows)
	m.log.add(table, strings.Join(rows, "")+fmt.Sprintf("in all\t%s, %s\ncontext\tabout %d of %d tokens",
		text.Count(m.log.total.Turns, "turn"), m.log.total.CostText(), m.log.tokens, m.Model.Window()))
}

const keyHelp = `!COMMAND	run it in the sandbox, for you and the agent to see
@PATH	name a file; an image goes with the message

enter	send; while the agent works, queue for its next turn
ctrl+j	new line (also alt+enter, or \ and enter)
esc	interrupt the agent
ctrl+x	stop the running command, and let the agent go on
ctrl+b	send the running command to the background
up, down	earlier messages; up takes a queued one back
pgup, pgdown	scroll, as does the wheel; shift and drag selects
ctrl+o	unfold every call; a click unfolds one
ctrl+v	attach the clipboard's image
ctrl+d	quit, as does ctrl+c twice`

func (m *model) help(string) {
	var rows strings.Builder
	for _, c := range commands() {
		fmt.Fprintf(&rows, "%s\t%s\n", strings.TrimSpace(c.name+" "+strings.TrimPrefix(c.takes, "[PROVIDER] ")), c.does)
	}
	m.showFromStart(table, rows.String()+keyHelp)
}
