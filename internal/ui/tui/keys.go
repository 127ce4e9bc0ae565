package tui

import (
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"chock/internal/agent/tool"
	"chock/internal/sessionlog"
)

// key gives a key to whatever has the person's attention.
func (m *model) key(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	armed := m.armed
	m.armed = false
	switch {
	case name == "ctrl+z":
		return tea.Suspend
	case m.viewKey(name):
	case m.question != nil && m.question.choices != nil && !m.typing:
		m.questionKey(key)
	case m.picker != nil:
		m.pickerKey(key)
	case m.completionKey(name):
	case name == "ctrl+c":
		m.cancel(armed)
	case m.sessionKey(name):
	case m.inputKey(name):
	default:
		m.input.back = 0
		return m.input.key(key)
	}
	return nil
}

func (m *model) viewKey(name string) bool {
	page := max(m.window.height-2, 1)
	switch name {
	case "pgup":
		m.window.scroll(m.log.blocks, -page)
	case "pgdown":
		m.window.scroll(m.log.blocks, page)
	case "ctrl+home":
		m.window.top = &place{}
	case "ctrl+end":
		m.window.top = nil
	case "ctrl+o":
		m.log.unfold(!m.log.unfolded)
	default:
		return false
	}
	return true
}

// cancel does the mildest thing that ctrl+c can mean.
func (m *model) cancel(armed bool) {
	switch {
	case m.input.Value() != "":
		m.input.take()
	case armed:
		m.quit()
	default:
		m.sessionKey("esc")
		m.armed = true
	}
}

func (m *model) sessionKey(name string) bool {
	switch order, isOrder := map[string]tool.Control{"ctrl+x": tool.Stop, "ctrl+b": tool.Background}[name]; {
	case name == "ctrl+d" && m.input.Value() == "":
		m.quit()
	case name == "esc" && m.question != nil && m.question.choices == nil:
		m.settle("", "")
	case name == "esc" && m.busy:
		m.inbox.Interrupt()
	case name == "esc":
		m.window.top = nil
	case isOrder && m.commandRuns():
		go m.inbox.Control(order)
	default:
		return false
	}
	return true
}

func (m *model) commandRuns() bool {
	b := m.log.command
	return m.inbox != nil && b != nil && slices.Contains([]string{"run_command", "nix_build", ownCommand}, b.tool.Name)
}

func (m *model) inputKey(name string) bool {
	switch in := m.input; name {
	case "enter":
		if strings.HasSuffix(in.Value(), `\`) {
			in.SetValue(strings.TrimSuffix(in.Value(), `\`) + "\n")
		} else if q := m.question; q != nil && q.choices != nil { // it was begun before the question came
			m.question = nil
			m.submit()
			m.question = q
		} else {
			m.submit()
		}
	case "ctrl+j", "alt+enter", "shift+enter":
		in.InsertString("\n")
	case "ctrl+v":
		m.pasteImage()
	case "up":
		m.recallMessages()
		return m.takeBack() || in.browse(1)
	case "down":
		return in.browse(-1)
	default:
		return false
	}
	return true
}

// takeBack puts the newest queued wish in an empty input.
func (m *model) takeBack() bool {
	if m.inbox == nil || m.input.Value() != "" || m.closing {
		return false
	}
	waiting, _ := m.inbox.Queued()
	if len(waiting) == 0 {
		return false
	}
	input := waiting[len(waiting)-1]
	withdrawn, err := m.inbox.Withdraw(input.Key)
	if err != nil {
		m.tell(failure, "the message stays queued for the next run: "+err.Error())
	} else if withdrawn {
		m.input.giveBack(input.String())
	}
	return withdrawn
}

// recallMessages puts those of the project's last sessions in the history, the first time that it is wanted.
func (m *model) recallMessages() {
	const sessions, largest = 10, 4 << 20
	if m.recalled {
		return
	}
	m.recalled = true
	store, project := m.store()
	refs, _ := store.List(project) // a history can do without them
	var older []string
	for _, ref := range refs[max(len(refs)-sessions, 0):] {
		if start, _ := ref.Started(); start.Parent != "" {
			continue
		}
		if info, err := os.Stat(ref.Path); err == nil && info.Size() <= largest {
			_, _ = sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) {
				if b, ok := e.Body.(sessionlog.UserMessage); ok && !slices.Contains(m.input.history, typed(b.Text)) {
					older = append(older, typed(b.Text))
				}
			})
		}
	}
	m.input.history = append(slices.Compact(older), m.input.history...)
}
