package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

var updatePlan = define[planArgs]("update_plan",
	"Keep a task list for work of several steps. Give only new or changed steps.",
	`{"type":"object","properties":{"steps":{"type":"array","items":{"type":"object","properties":{
		"id":{"type":"string"},
		"text":{"type":"string"},
		"status":{"type":"string","enum":["`+strings.Join(sessionlog.Statuses, `","`)+`"]}
	},"required":["id","status"]}}},"required":["steps"]}`)

const maxSteps = 100

type planArgs struct {
	// Steps is decoded here, so that a mistake in it gets this tool's own error message.
	Steps json.RawMessage
}

func (planArgs) subject() string { return "" }

func (a planArgs) run(_ context.Context, b *Executor) (Result, error) {
	var given []struct {
		ID           json.RawMessage // models send numbers too
		Text, Status string
	}
	d := json.NewDecoder(bytes.NewReader(a.Steps))
	d.DisallowUnknownFields()
	if d.Decode(&given) != nil || len(given) > maxSteps {
		return Result{}, callErrorf(`steps must be a list of up to %d objects such as {"id":"1","text":"Add the `+
			`test","status":"pending"}.`, maxSteps)
	}
	plan := b.Plan()
	update := sessionlog.PlanUpdate{}
	for _, g := range given {
		id := string(g.ID)
		old := sessionlog.Step{Status: sessionlog.Statuses[0]}
		_ = json.Unmarshal(g.ID, &id)
		id = text.Flatten(id, 40)
		if plan.Index(id) >= 0 {
			old = plan[plan.Index(id)]
		}
		step := sessionlog.Step{
			ID:     id,
			Text:   cmp.Or(text.Flatten(g.Text, 300), old.Text),
			Status: cmp.Or(g.Status, old.Status),
		}
		switch {
		case step.ID == "" || step.Text == "":
			return Result{}, callError("Each step needs an id, and a new one needs its text. Nothing was changed.")
		case !slices.Contains(sessionlog.Statuses, step.Status):
			return Result{}, callErrorf("A status is one of %s. Nothing was changed.",
				strings.Join(sessionlog.Statuses, ", "))
		case step != old:
			update.Steps = append(update.Steps, step)
			plan = plan.With(update)
		}
	}
	if len(plan) > maxSteps {
		return Result{}, callErrorf("The list may hold %d steps. Nothing was changed.", maxSteps)
	}
	if len(update.Steps) == 0 {
		return Result{Text: "Nothing changed.\n" + plan.String()}, nil
	}
	return Result{Text: plan.String()}, b.Gate.Log(update)
}
