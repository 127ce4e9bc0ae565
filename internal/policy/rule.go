// Package policy decides whether an action is allowed.
//
// An action is a dotted name, such as exec.path.curl. Rules come in layers: the command line, the project, the user
// and the defaults. The first layer with a matching rule decides, and ceilings can then only make that stricter.
// Deciding is a pure function of the rules and a [Request]. Asking a person is the job of package approval.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// Decision is the answer to a request.
type Decision string

// The decisions, strictest first.
const (
	Deny           Decision = "deny"
	AgentThenHuman Decision = "agent_then_human"
	Ask            Decision = "ask"
	AgentReview    Decision = "agent_review"
	Allow          Decision = "allow"
)

// Names lists the decisions, strictest first.
func (Decision) Names() []string {
	return []string{string(Deny), string(AgentThenHuman), string(Ask), string(AgentReview), string(Allow)}
}

// Stricter reports whether d lets less through than other.
func (d Decision) Stricter(other Decision) bool { return d.strictness() > other.strictness() }

// Unattended reports whether d can allow an action without asking a person.
func (d Decision) Unattended() bool { return Ask.Stricter(d) }

func (d Decision) strictness() int { return -slices.Index(d.Names(), string(d)) }

// Pattern matches one name. If it ends in ".*", it matches every name below that prefix. The empty pattern matches
// everything.
type Pattern string

// Check refuses a star anywhere but in a final ".*".
func (p Pattern) Check() error {
	stem := strings.TrimSuffix(string(p), ".*")
	switch {
	case strings.Contains(stem, "*"):
		return fmt.Errorf(`%q: * is valid only at the end, after a dot, as in "git.*"; `+
			`to match all, leave the field out`, string(p))
	case text.Blank(stem) || stem != strings.TrimSpace(stem):
		return fmt.Errorf("%q is empty or has a space at one end; to match all, leave the field out", string(p))
	}
	return nil
}

// match returns how specifically p names name, or -1 if it does not.
func (p Pattern) match(name string) int {
	prefix, wild := strings.CutSuffix(string(p), "*")
	switch {
	case p == "":
		return 0
	case wild && strings.HasPrefix(name, prefix):
		return len(prefix)
	case !wild && name == prefix:
		return math.MaxInt
	}
	return -1
}

// Covering returns the narrowest pattern that matches name, which may hold a star of its own.
func Covering(name string) Pattern {
	if star := strings.IndexByte(name, '*'); star >= 0 {
		return Pattern(name[:strings.LastIndexByte(name[:star], '.')+1] + "*")
	}
	return Pattern(name)
}

// Overlaps reports whether some name matches both patterns.
func (p Pattern) Overlaps(q Pattern) bool { return p.match(string(q)) >= 0 || q.match(string(p)) >= 0 }

// Rule gives a decision to the requests that match all its patterns.
type Rule struct {
	Action    Pattern  `zon:"action"`
	Tool      Pattern  `zon:"tool"`
	Model     Pattern  `zon:"model"`
	AgentKind Pattern  `zon:"agent_kind"`
	Decision  Decision `zon:"decision,required"`
}

// ParseRule reads ACTION=DECISION.
func ParseRule(s string) (Rule, error) {
	i := strings.LastIndexByte(s, '=')
	if i < 0 {
		return Rule{}, errors.New("write it as ACTION=DECISION, such as workspace.apply=allow")
	}
	r := Rule{Action: Pattern(strings.TrimSpace(s[:i])), Decision: Decision(strings.TrimSpace(s[i+1:]))}
	if names := r.Decision.Names(); !slices.Contains(names, string(r.Decision)) {
		return Rule{}, fmt.Errorf("the decision must be one of %s", strings.Join(names, ", "))
	}
	return r, r.Action.Check()
}

// String is the form ParseRule reads, with any other patterns after it.
func (r Rule) String() string {
	s := fmt.Sprintf("%s=%s", cmp.Or(r.Action, "(every action)"), r.Decision)
	for _, f := range [][2]Pattern{{"tool", r.Tool}, {"model", r.Model}, {"agent_kind", r.AgentKind}} {
		if f[1] != "" {
			s += fmt.Sprintf(" for %s %s", f[0], f[1])
		}
	}
	return s
}

// rank orders the rules that match a request; it is nil for one that does not.
func (r Rule) rank(req Request) []int {
	rank := []int{
		r.Action.match(req.Action), r.Tool.match(req.Tool), r.Model.match(req.Model), r.AgentKind.match(req.AgentKind),
	}
	if req.Host != "" && string(r.Action) == req.Host {
		rank[0] = math.MaxInt - 1
	}
	if req.Serves != "" && r.Decision != Deny && strings.HasPrefix(string(r.Action), req.Serves) {
		rank[0] = len(req.Serves)
	}
	// Only a rule that names the host opens a private address. Any rule can close one.
	if slices.Contains(rank, -1) || req.Private && rank[0] < math.MaxInt-1 && r.Decision != Deny {
		return nil
	}
	return append(rank, r.Decision.strictness())
}

// Matches reports whether p matches name.
func (p Pattern) Matches(name string) bool { return p.match(name) >= 0 }

func (p Pattern) namesHost() bool {
	network := strings.HasPrefix(string(p), Connect) || strings.HasPrefix(string(p), Fetch)
	return network && !strings.HasSuffix(string(p), "*")
}
