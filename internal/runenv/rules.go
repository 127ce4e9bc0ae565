package runenv

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/protocol"
	"chock/internal/workspace"
)

// trustItem is something in a project's settings that loosens, and so counts only once the person trusts it.
type trustItem struct {
	// key is what is remembered, and line is how the person sees it.
	key, line string
	// source is the file that asks for it.
	source string
	// optional is set if the person is neither asked nor warned about it. `chock trust` still takes it in.
	optional bool
}

// Rules is a project's policy and settings, as far as the person trusts them.
type Rules struct {
	Policy     policy.Policy
	Settings   config.Project
	Repository config.Repository

	dirs    config.Dirs
	project *workspace.Project
	trust   config.Trust
	items   []trustItem
	// source is the file whose items are being gathered.
	source string
}

// LoadRules gathers every layer of rules but the command line's, and takes back the limits that loosen untrusted.
func LoadRules(
	dirs config.Dirs, operator config.Operator, project *workspace.Project, settings config.Project,
) (*Rules, error) {
	r := &Rules{Settings: settings, dirs: dirs, project: project, source: config.ProjectFile}
	var err error
	if r.Repository, err = project.Repository(dirs); err != nil {
		return nil, err
	}
	if r.trust, err = dirs.Trust(r.Repository); err != nil {
		return nil, err
	}
	r.trust.Trusted = append(r.trust.Trusted, operator.Visiting.Trusted...)
	r.Policy = policy.Policy{Project: settings.Policy.Rules, Operator: operator.Policy.Rules, Trusted: r.trust.Trusted}
	if r.Policy.Saved, err = dirs.SavedRules(r.Repository); err != nil {
		return nil, err
	}
	if r.Settings.Workspace.Chosen, err = dirs.Chosen(r.Repository); err != nil {
		return nil, err
	}
	r.Policy.Saved = slices.Concat(r.Policy.Saved, operator.Visiting.Saved, r.Settings.Workspace.Chosen.Rules())
	r.Policy.Ceilings = slices.Clone(operator.Visiting.Ceilings)
	for _, b := range operator.Bundles {
		r.Policy.Ceilings = append(r.Policy.Ceilings,
			policy.Ceiling{Name: policy.Layer(b.String()), Rules: b.Policy.Rules})
	}
	for _, rule := range settings.Policy.Rules {
		r.requireTrustForRule(rule)
	}
	for _, file := range slices.Concat(operator.Claude, settings.Claude) {
		r.addClaudePermissions(file, slices.Concat(settings.MCP, operator.MCP))
	}
	for _, s := range settings.Secrets {
		r.requireTrust(s.TrustKey(), s.TrustKey())
	}
	r.requireTrustForLimits(slices.ContainsFunc(operator.Bundles,
		func(b config.Bundle) bool { return b.MaxCost() != nil }))
	r.requireTrustForCheck()
	r.requireTrustForServices()
	r.requireTrustForHooks(operator)
	return r, nil
}

// addClaudePermissions adds the rules of one of Claude Code's settings files. There a denial beats any allow, and so
// does an ask, which makes each of them a ceiling.
func (r *Rules) addClaudePermissions(file config.ClaudeSettings, servers []config.MCPServer) {
	permissions := file.Permissions(r.project.Root)
	for _, rules := range [][]policy.Rule{permissions.Deny, permissions.Ask} {
		if rules != nil {
			r.Policy.Ceilings = append(r.Policy.Ceilings, policy.Ceiling{Name: policy.Layer(file.Path), Rules: rules})
		}
	}
	r.source = file.Path
	for _, rule := range permissions.Allow {
		isOverruled := slices.ContainsFunc(r.Settings.Policy.Rules, func(own policy.Rule) bool {
			return own.Decision != policy.Allow && own.Action.Overlaps(rule.Action)
		})
		lacksServer := strings.HasPrefix(string(rule.Action), policy.MCP) && !slices.ContainsFunc(servers,
			func(s config.MCPServer) bool { return rule.Action.Overlaps(policy.Pattern(s.ToolAction("*"))) })
		if !isOverruled && !lacksServer && !slices.Contains(r.Policy.Project, rule) {
			r.Policy.Project = append(slices.Clip(r.Policy.Project), rule)
			r.requireTrustForRule(rule)
		}
	}
	r.source = config.ProjectFile
}

// requireTrust notes something that needs trust, and reports whether it has it.
func (r *Rules) requireTrust(key, line string) bool {
	r.items = append(r.items, trustItem{key: key, line: text.Line(line), source: r.source})
	return slices.Contains(r.trust.Trusted, key)
}

func (r *Rules) requireTrustForRule(rule policy.Rule) {
	if !r.Policy.NeedsTrust(rule) {
		return
	}
	r.requireTrust(rule.String(), rule.String())
	for _, server := range r.Settings.MCP {
		if rule.Action.Overlaps(policy.Pattern(policy.MCP + server.Name + ".*")) {
			r.requireTrust(server.TrustKey(), "  which now gives "+server.TrustKey())
		}
	}
	for _, action := range r.requestedActions(rule) {
		if policy.Pattern(action) == rule.Action {
			r.requireTrust(action, "")
		} else if rule.Action.Matches(action) {
			r.requireTrust(action, "  which now gives "+action)
		}
	}
}

// requestedActions lists, once each, the project's requests for something of the person's that a rule may cover.
func (r *Rules) requestedActions(rule policy.Rule) []string {
	actions := append(r.Settings.RequestedActions(), r.requestedImages()...)
	for _, action := range r.requestedByServices(rule) {
		if !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	return actions
}

func (r *Rules) requireTrustForLimits(capped bool) {
	if set := &r.Settings.Limits; *set != (config.Limits{}) {
		usual, _ := Limits(r.dirs, config.Limits{})
		asked, _ := Limits(r.dirs, *set)
		requireTrustForLimit(r, ".limits.memory", &set.Memory, asked.Memory > usual.Memory)
		requireTrustForLimit(r, ".limits.processes", &set.Processes, asked.Processes > usual.Processes)
		requireTrustForLimit(r, ".limits.file_size", &set.FileSize, asked.FileSize > usual.FileSize)
		requireTrustForLimit(r, ".limits.scratch", &set.Scratch, asked.Scratch > usual.Scratch)
	}
	// Under a bundle's ceiling a project's budget can only be lower.
	if budget := r.Settings.Budget; budget != nil && !capped && budget.MaxCost > DefaultBudget {
		if !r.requireTrustForSetting(".budget.max_cost", fmt.Sprint(budget.MaxCost)) {
			r.Settings.Budget = nil
		}
	}
	agents := &r.Settings.Subagents
	usualDepth, usualWidth := config.Subagents{}.Within(nil)
	depth, width := agents.Within(nil)
	if depth.Most > usualDepth.Most && !r.requireTrustForSetting(".subagents.max_depth", fmt.Sprint(depth.Most)) {
		agents.MaxDepth = nil
	}
	if width.Most > usualWidth.Most && !r.requireTrustForSetting(".subagents.max_width", fmt.Sprint(width.Most)) {
		agents.MaxWidth = nil
	}
	seconds := &r.Settings.CheckSeconds
	requireTrustForLimit(r, ".check_timeout_s", seconds, seconds.Duration() > config.CheckSeconds(0).Duration())
	nix := &r.Settings.Nix
	requireTrustForLimit(r, ".nix.build_timeout_s", &nix.BuildSeconds, nix.BuildTimeout() > config.Nix{}.BuildTimeout())
}

// requireTrustForLimit clears a limit that loosens and is not trusted, so that its default holds.
func requireTrustForLimit[T ~string | ~int](r *Rules, name string, limit *T, loosens bool) {
	if loosens && !r.requireTrustForSetting(name, fmt.Sprint(*limit)) {
		var unset T
		*limit = unset
	}
}

func (r *Rules) requireTrustForSetting(name, value string) bool {
	setting := name + " = " + value
	return r.requireTrust(setting, setting)
}

// Lines shows all that needs the person's trust, whether or not it has it.
func (r *Rules) Lines() (lines []string) {
	for _, w := range r.items {
		if w.line != "" {
			lines = append(lines, w.line)
		}
	}
	return lines
}

func (r *Rules) keys() (keys []string) {
	for _, w := range r.items {
		keys = append(keys, w.key)
	}
	return keys
}

func (r *Rules) lacksTrust(item trustItem) bool {
	return !item.optional && !slices.Contains(r.trust.Trusted, item.key)
}

func (r *Rules) untrusted() (keys []string) {
	for _, item := range r.items {
		if r.lacksTrust(item) {
			keys = append(keys, item.key)
		}
	}
	return keys
}

// Warning says what does not count, and how to make it count. It is "" if all is trusted.
func (r *Rules) Warning() string {
	untrusted := r.untrusted()
	if len(untrusted) == 0 {
		return ""
	}
	return text.Line(fmt.Sprintf("%s is not trusted to allow more than the defaults (%s); "+
		"to read and accept its rules, run `chock trust`",
		r.untrustedFiles(), text.ListSome(untrusted)))
}

// untrustedFiles names the files that ask for something untrusted, as the subject of a sentence.
func (r *Rules) untrustedFiles() string {
	var files []string
	for _, item := range r.items {
		if r.lacksTrust(item) && !slices.Contains(files, item.source) {
			files = append(files, item.source)
		}
	}
	if len(files) == 1 {
		return files[0]
	}
	return "each of " + strings.Join(files, ", ")
}

// Trust remembers all that Lines shows, in place of anything earlier.
func (r *Rules) Trust() error { return r.save(config.Trust{Trusted: r.keys()}) }

// Forget takes all trust back.
func (r *Rules) Forget() error { return r.save(config.Trust{}) }

func (r *Rules) save(trust config.Trust) error {
	if err := r.project.Claim(r.dirs); err != nil {
		return err
	}
	return r.dirs.SaveTrust(r.Repository, trust)
}

// Ask puts the rules to the person, unless they have answered for each one before. It reports a new yes.
func (r *Rules) Ask(ctx context.Context, gate *approval.Gate) (bool, error) {
	untrusted := r.untrusted()
	isNew := func(key string) bool { return !slices.Contains(r.trust.Declined, key) }
	if !gate.Attended() || !slices.ContainsFunc(untrusted, isNew) {
		return false, nil
	}
	q := approval.Question{Action: "project.trust", Prompt: "Trust these rules?"}
	q.Detail = append(q.Detail, r.untrustedFiles()+" asks for more than the defaults allow:")
	q.Detail = append(q.Detail, r.Lines()...)
	answer, err := gate.Choose(ctx, q, []protocol.Choice{protocol.No, protocol.Yes})
	if err != nil {
		return false, err
	}
	if answer == protocol.Yes.Name {
		return true, r.Trust()
	}
	return false, r.save(config.Trust{Trusted: r.trust.Trusted, Declined: untrusted})
}
