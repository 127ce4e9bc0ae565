package workbench

import (
	"cmp"
	"slices"

	"chock/internal/agent/claudecode"
	"chock/internal/policy"
	"chock/internal/session"
)

// Agent does a job: Chock's own loop with a Model, or else Claude Code.
type Agent struct {
	Model  session.Model
	Claude *claudecode.CLI
}

// Name is its model's.
func (a Agent) Name() string {
	if a.Claude != nil {
		return a.Claude.Origin().Model
	}
	return a.Model.Setup().Model
}

// Window is how many tokens a request may hold.
func (a Agent) Window() int {
	if a.Claude != nil {
		return claudecode.Window
	}
	return a.Model.Window()
}

// Permissions answers questions about the workbench's policy.
type Permissions struct {
	d *Workbench
}

// Permissions returns the [Permissions].
func (w *Workbench) Permissions() Permissions { return Permissions{w} }

// ToolRules lists the written rules that only Chock's own tools can keep.
// Those about git's network are moot without one.
func (pm Permissions) ToolRules() (actions []string) {
	var rules []policy.Rule
	for _, v := range pm.d.policy.Rules() {
		rules = append(rules, v.Rule)
	}
	for _, bundle := range pm.d.Operator.Bundles { // the other ceilings are Claude Code's own settings
		rules = append(rules, bundle.Policy.Rules...)
	}
	for _, v := range rules {
		moot := slices.Contains([]policy.Pattern{
			"git.push", "git.force_push", "git.fetch", "git.pull", "git.clone", "call.fetch_url", "call.web_search",
		}, v.Action)
		// The relay keeps a rule that denies a model outright.
		if _, denied := pm.d.policy.DeniesModel(string(v.Model), string(v.AgentKind)); denied && v.Model != "" {
			continue
		}
		if v.Decision != policy.Allow && !moot &&
			slices.ContainsFunc([]policy.Pattern{"call.*", "exec.*", "git.*"}, v.Action.Overlaps) {
			actions = append(actions, cmp.Or(string(v.Action), "every action"))
		}
	}
	return actions
}
