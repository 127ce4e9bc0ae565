package ticket

import (
	"errors"
	"fmt"
	"slices"

	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/runenv"
	"chock/internal/sessionlog"
)

// policyCheck names the finding of a rule that wants a person's yes to a push.
const policyCheck = "the policy"

// PushDenied is the error of a push that a rule denies. Nothing was sent.
type PushDenied struct{ policy.Verdict }

func (d PushDenied) Error() string {
	return d.Source() + " denies it"
}

// pushAction is the policy's name for a push. Deleting a ref of Chalk's own replaces no commits.
func pushAction(p checkout.Push) string {
	if p.Replaces != "" && p.Commit != "" {
		return policy.GitForcePush
	}
	return policy.GitPush
}

// permitPush puts a push to the policy as it stands now. It returns a PushDenied for a no, and a *checkout.PushRefused
// if the push needs a yes that no person has given. A request is only written after its push, so it passes here too.
func (rm Remotes) permitPush(p checkout.Push) error {
	action := pushAction(p)
	v, err := rm.decidePush(action)
	switch {
	case err != nil:
		return notReadyf("the policy cannot be read, so nothing is pushed: %w", err)
	case v.Decision == policy.Allow:
		return nil
	case v.Decision == policy.Deny:
		return notReady(PushDenied{v})
	}
	// No session is running that a reviewer could join, so a person stands in for it.
	finding := checkout.Finding{
		Check:  policyCheck,
		Reason: v.Source() + " wants a person's yes to the push",
		Commit: p.Commit,
		Key:    fmt.Sprint(action, " ", p.Ref, " ", p.Commit),
	}
	if slices.Contains(p.Approved, finding.Key) {
		return nil
	}
	return &checkout.PushRefused{Findings: []checkout.Finding{finding}}
}

// decidePush returns the stricter answer to an action. A ticket's branch may have an older chock.zon than the main
// checkout, so both count.
func (rm Remotes) decidePush(action string) (strictest policy.Verdict, _ error) {
	operator, err := config.LoadOperator(rm.r.Dirs)
	if err != nil {
		return strictest, err
	}
	strictest.Decision = policy.Allow
	for _, root := range slices.Compact([]string{rm.r.Main, rm.r.rootWith(config.ProjectFile)}) {
		settings, err := config.LoadProject(root)
		if err != nil {
			return strictest, err
		}
		rules, err := runenv.LoadRules(rm.r.Dirs, operator, rm.r.Here.AtMain(), settings)
		if err != nil {
			return strictest, err
		}
		if v := rules.Policy.DecideForChalk(action); v.Decision.Stricter(strictest.Decision) {
			strictest = v
		}
	}
	return strictest, nil
}

// warnOfPolicy tells the person, before anything is spent, of a rule that will hold the push back.
func (rq requester) warnOfPolicy() {
	err := rq.t.Repo.Remotes().permitPush(checkout.Push{})
	if err != nil && rq.t.settings.AutoRequest {
		rq.t.Repo.Out.Warn(fmt.Sprintf("the work will stay on %s, and not be pushed: %v", rq.t.State.Branch, err))
	}
}

// refusalEvents returns the record of a push that a rule denied, or nil for any other outcome.
func refusalEvents(p checkout.Push, err error) []sessionlog.Body {
	denied, ok := errors.AsType[PushDenied](err)
	if !ok {
		return nil
	}
	rule := text.Valid(denied.Source())
	return []sessionlog.Body{
		sessionlog.ApprovalAnswer{Action: pushAction(p), Answer: protocol.No.Name, By: "rule", Who: rule},
	}
}
