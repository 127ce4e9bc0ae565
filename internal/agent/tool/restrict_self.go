package tool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
)

var restrictSelf = define[restriction]("restrict_self",
	"Cap what you may do in this session. It grants nothing, and loosening a cap needs a yes.",
	`{"type":"object","properties":{
		"action":{"type":"string","description":"Such as call.write_file or net.*"},
		"decision":{"type":"string","enum":["`+strings.Join(policy.Deny.Names(), `","`)+`"]},
		"reason":{"type":"string"}
	},"required":["action","decision","reason"]}`)

type restriction struct{ Action, Decision, Reason string }

func (r restriction) subject() string { return r.Action + "=" + r.Decision }

func (r restriction) run(ctx context.Context, b *Executor) (Result, error) {
	const mostPromises = 100
	rule, err := policy.ParseRule(r.subject())
	if err != nil {
		return Result{}, callErrorf("No promise was made: %v.", err)
	}
	promises := b.Gate.Bound().Promises
	reason := text.Flatten(r.Reason, 300)
	same := slices.IndexFunc(promises, func(p policy.Rule) bool { return p.Action == rule.Action })
	wider := slices.IndexFunc(promises, func(p policy.Rule) bool {
		return p.Action != rule.Action && p.Action.Matches(string(rule.Action)) && p.Decision.Stricter(rule.Decision)
	})
	switch {
	case wider >= 0:
		return Result{}, callErrorf("Your promise %s is stricter, and still holds. "+
			"To lift it, name its action exactly; that needs a yes to %s.", promises[wider], policy.Widen)
	case same < 0 && rule.Decision == policy.Allow:
		return Result{}, callError("You made no promise for that action, and this tool grants nothing.")
	case same < 0 && (len(promises) >= mostPromises || len(rule.Action) > 300):
		return Result{}, callErrorf("The limit is %d promises, each for an action of up to 300 bytes.", mostPromises)
	case same >= 0 && promises[same].Decision.Stricter(rule.Decision):
		q := approval.Question{
			Action: policy.Widen,
			Tool:   "restrict_self",
			Logged: true,
			Detail: []string{
				fmt.Sprintf("the agent wants to loosen its promise %s to %s",
					promises[same], rule.Decision), "its reason: " + reason,
			},
		}
		if err := b.Gate.Permit(ctx, q); err != nil {
			return Result{}, err
		}
	}
	return Result{Text: fmt.Sprintf("For the rest of this session, %s gets at most %s.", rule.Action, rule.Decision)},
		b.Gate.Log(sessionlog.Promise{Action: string(rule.Action), Decision: string(rule.Decision), Reason: reason})
}
