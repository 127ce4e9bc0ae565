package ticket

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"chock/internal/agent"
	"chock/internal/agent/claudecode"
	"chock/internal/base/fault"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chat"
	"chock/internal/config"
	"chock/internal/session"
	"chock/internal/sessionlog"
)

// The classes of early stops that the provider did not cause.
const (
	overBudget chat.Class = "budget"
	overTurns  chat.Class = "max_turns"
	crash      chat.Class = "crash"
	auditGap   chat.Class = "audit_gap"
)

var remedies = map[chat.Class]string{
	chat.TLS: "set CHALK_EXTRA_CA_CERTS to the certificate of your proxy or CA, " +
		"or check the provider's base URL",
	chat.Auth: "renew the provider's credential (ANTHROPIC_API_KEY, OPENAI_API_KEY, " +
		"or the key that config.zon names), or run `chock login`",
	chat.UsageLimit: "add credit or wait for the usage limit to reset; " +
		"with CHALK_WAIT_HOURS, a run sleeps until then",
	chat.Network: "check the network, HTTPS_PROXY and the provider's base URL; " +
		"`chock models` tries the connection",
	chat.RateLimit: "wait for the rate limit to pass, run fewer tickets at once (CHALK_MAX_PARALLEL), " +
		"or choose another CHALK_MODEL",
	chat.Overloaded:    "wait until the provider is less busy, or choose another CHALK_MODEL",
	chat.Server:        "wait until the provider has recovered, or choose another CHALK_MODEL",
	chat.Timeout:       "raise CHALK_AGENT_TIMEOUT, or make the checkpoint smaller",
	claudecode.Missing: claudecode.Install,
	overBudget:         "raise CHALK_BUDGET_USD, or make the checkpoint smaller",
	overTurns:          "make the checkpoint smaller, or raise CHALK_MAX_TURNS",
	chat.NotAllowed:    "set CHALK_MODEL, CHALK_REVIEW_MODEL and CHALK_CHEAP_MODEL to models that are allowed",
	chat.Other:         "read the session's log, or choose another CHALK_MODEL",
	auditGap:           "fix the sink that the organisation's bundle requires; `chalk doctor` tries it",
	crash:              "run `chalk doctor`, and read the session's log",
}

// stopError is why an agent's session ended short of its report.
type stopError struct {
	class         chat.Class
	cause, remedy string
	// final marks one that no retry can fix.
	final bool
	// until is when a usage limit ends, and waitable says that it does.
	until    time.Time
	waitable bool
}

func (s *stopError) Error() string { return fmt.Sprintf("%s: %s", s.class, s.cause) }

// isTemporary reports whether the cause is the provider's or the machine's.
func (s *stopError) isTemporary() bool {
	return !slices.Contains([]chat.Class{chat.Timeout, chat.Other, overBudget, overTurns}, s.class)
}

var (
	errAgentTimeout = errors.New("the session timed out")
	errNoReport     = errors.New("the agent ended without its report")
)

func (ag agents) classify(err error, spent sessionlog.Totals) *stopError {
	s := &stopError{class: crash, cause: err.Error(), final: errors.Is(err, agent.ErrRefused)}
	switch failure, ok := errors.AsType[*chat.ProviderError](err); {
	case ok:
		s.class = failure.Class
		s.cause = failure.Cause
		s.until = failure.Until
		s.waitable = errors.Is(err, chat.ErrRateLimited)
		s.final = slices.Contains(
			[]chat.Class{chat.TLS, chat.Auth, chat.UsageLimit, chat.NotAllowed, claudecode.Missing}, s.class)
		if s.class == chat.Auth && ag.t.settings.Agent == chalkconf.Claude {
			s.remedy = "renew ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN with `claude setup-token`"
		}
		if errors.Is(err, chat.ErrTruncated) { // what the agent did without its task must not reach the rubric
			s.final = true
			s.remedy = failure.Remedy
		}
		if errors.Is(err, chat.ErrTooLong) {
			s.remedy = failure.Remedy
		}
	case fault.NoSpace(err): // the session's log may lack its end, so its work must not be landed
		s.final = true
		s.remedy = "make room on the disk"
	case errors.Is(err, session.ErrAuditGap):
		s.class = auditGap
		s.final = true
	case errors.Is(err, errAgentTimeout):
		s.class = chat.Timeout
		s.cause = "it did not finish in " + inSeconds(ag.t.settings.AgentTimeout)
	case errors.Is(err, agent.ErrBudget):
		s.class = overBudget
		s.cause = "the session spent " + spent.ChargedText() + ", which is all of its budget"
		s.remedy = remedies[overBudget]
		if own := ag.t.bench.Settings.Budget; own != nil && own.MaxCost < ag.t.settings.Budget {
			s.remedy = fmt.Sprintf("raise .budget.max_cost in %s, which is below CHALK_BUDGET_USD",
				cmp.Or(own.SetBy, config.ProjectFile))
		}
		s.remedy = orGivePrice(s.remedy, spent)
	case errors.Is(err, agent.ErrTurnLimit):
		s.class = overTurns
		s.cause = "it did not finish in " + text.Count(ag.t.settings.MaxTurns, "turn")
	case s.final, errors.Is(err, errNoReport), errors.Is(err, agent.ErrNoProgress), errors.Is(err, agent.ErrEmptyReply),
		errors.Is(err, agent.ErrGarbled):
		s.class = chat.Other
	}
	s.cause = text.Flatten(s.cause, 400)
	s.remedy = cmp.Or(s.remedy, remedies[s.class])
	return s
}

// orGivePrice adds to the remedy for a spent budget, if turns of unknown cost were counted against it.
func orGivePrice(remedy string, spent sessionlog.Totals) string {
	if spent.UnknownTurns == 0 {
		return remedy
	}
	return remedy + "; a model with no price counts as the dearest current one, " +
		"until .prices in config.zon gives its own"
}

func inSeconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s" }
