package webui

import (
	"net/http"

	"chock/internal/protocol"
)

// listed is a session with the words that `chock sessions` and `chock usage` print for it. The page's list and its
// header both show these, and work nothing out for themselves.
type listed struct {
	protocol.SessionInfo
	StateWords    string `json:"state_text"`
	CostWords     string `json:"cost_text"`
	SubagentWords string `json:"subagents_cost_text,omitempty"`
}

func describe(info protocol.SessionInfo) listed {
	l := listed{SessionInfo: info, StateWords: info.StateText(), CostWords: info.SpentText()}
	if info.Subagents.Turns > 0 {
		l.SubagentWords = info.Subagents.CostText()
	}
	return l
}

// listSessions returns the newest sessions of every project, and all that are running.
func (s *Server) listSessions(r *http.Request, _ struct{}) ([]listed, error) {
	const most = 100
	sessions, err := s.Directory.Sessions(r.Context(), most)
	rows := make([]listed, len(sessions))
	for i, info := range sessions {
		rows[i] = describe(info)
	}
	return rows, err
}

func (s *Server) describeSession(r *http.Request, _ struct{}) (listed, error) {
	info, err := s.Directory.Session(r.Context(), r.PathValue("id"))
	return describe(info), err
}

func (s *Server) listProjects(*http.Request, struct{}) ([]string, error) {
	return s.Directory.Projects()
}

// offeredCommand is a built-in command that the page can send.
type offeredCommand struct {
	Name    protocol.InputKind `json:"name"`
	Args    string             `json:"args"`
	Summary string             `json:"summary"`
}

func listCommands(*http.Request, struct{}) (offered []offeredCommand, _ error) {
	for _, command := range protocol.Commands {
		if command.Remote || command.ForAgent {
			offered = append(offered, offeredCommand{command.Kind, command.Args, command.Summary})
		}
	}
	return offered, nil
}
