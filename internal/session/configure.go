package session

import (
	"context"
	"reflect"
	"slices"

	"chock/internal/config"
	"chock/internal/sessionlog"
)

// newSetup returns the event for a model, prompt or list of tools that is not the last one logged.
func (s *Session) newSetup() []sessionlog.Body {
	setup := s.Model.Setup()
	setup.System, setup.Tools, setup.CacheKey = s.context.System(s.role), s.tools.Tools.Defs(), s.ID
	if reflect.DeepEqual(setup, s.state.Setup) {
		return nil
	}
	return []sessionlog.Body{sessionlog.ModelSetup{Setup: setup}}
}

// configure reads today's settings from the real project.
func (s *Session) configure() (err error) {
	if s.settings, err = s.Operator.Project(s.Project.Root); err != nil {
		return err
	}
	if s.rules, err = LoadRules(s.Dirs, s.Operator, s.Project, s.settings); err != nil {
		return err
	}
	s.settings = s.rules.Settings
	s.settings.MCP = append(s.settings.MCP, slices.DeleteFunc(slices.Clone(s.Servers), func(given config.MCPServer) bool {
		return slices.ContainsFunc(s.settings.MCP, func(own config.MCPServer) bool { return own.Name == given.Name })
	})...)
	s.gate.Policy = s.rules.Policy
	s.gate.Policy.Kept = s.kept
	s.gate.Policy.TakesFlags = true // a ticket's sessions get their desk's policy instead
	s.gate.Policy.Flags = s.Rules
	s.gate.Approver = s.Approver
	s.gate.Save = s.saveRule
	if s.Model != nil {
		s.gate.Model = s.Model.Setup().Model
		s.gate.Reviewer = s.review
	}
	return nil
}

// askForTrust puts the project's rules to the person, if one is there.
func (s *Session) askForTrust(ctx context.Context) error {
	if s.Model == nil || s.Handover != nil {
		return nil
	}
	trusted, err := s.rules.Ask(ctx, &s.gate)
	if err != nil || !trusted {
		return err
	}
	return s.configure()
}
