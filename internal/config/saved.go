package config

import (
	"fmt"
	"path/filepath"
	"strings"

	"chock/internal/policy"
	"chock/internal/text"
	"chock/internal/zon"
)

// SavedRulesFile holds the answers the person saved for one project. It is
// with the operator's files, where no repository or agent can write.
func (d Dirs) SavedRulesFile(root string) string {
	return filepath.Join(d.Config, "projects", ProjectKey(root)+".zon")
}

// SavedRules reads the project's saved answers.
func (d Dirs) SavedRules(root string) ([]policy.Rule, error) {
	var file struct {
		Policy Rules `zon:"policy"`
	}
	_, err := load(d.SavedRulesFile(root), &file)
	return file.Policy.Rules, err
}

// SaveAllow adds a rule that allows exactly action in this project.
func (d Dirs) SaveAllow(root, action string) error {
	if strings.Contains(action, "*") || policy.Pattern(action).Check() != nil {
		return fmt.Errorf("no rule can name exactly %q", action)
	}
	rules, err := d.SavedRules(root)
	if err != nil {
		return err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "// Answers saved for %s. Delete a line to be asked again.\n.{ .policy = .{ .rules = .{\n", text.Line(root))
	for _, r := range append(rules, policy.Rule{Action: policy.Pattern(action), Decision: policy.Allow}) {
		b.WriteString("    .{ ")
		for _, f := range [][2]policy.Pattern{{"action", r.Action}, {"tool", r.Tool}, {"model", r.Model}, {"agent_kind", r.AgentKind}} {
			if f[1] != "" {
				fmt.Fprintf(&b, ".%s = %s, ", f[0], zon.Quote(string(f[1])))
			}
		}
		fmt.Fprintf(&b, ".decision = .%s },\n", r.Decision)
	}
	return WritePrivate(d.SavedRulesFile(root), b.String()+"} } }\n")
}

// TrustFile holds what the person has vouched for in one project's files.
func (d Dirs) TrustFile(root string) string {
	return filepath.Join(d.Config, "projects", ProjectKey(root)+".trust.zon")
}

// SaveTrust replaces what is trusted in the project.
func (d Dirs) SaveTrust(root string, trusted []string) error {
	var b strings.Builder
	fmt.Fprintf(&b, "// What `chock trust` showed in %s.\n.{ .trusted = .{\n", text.Line(root))
	for _, item := range trusted {
		fmt.Fprintf(&b, "    %s,\n", zon.Quote(item))
	}
	return WritePrivate(d.TrustFile(root), b.String()+"} }\n")
}

// Policy gathers every layer of rules for the project at root, but those of the command line.
func (d Dirs) Policy(root string, project Project, operator Operator) (policy.Policy, error) {
	var trust struct {
		Trusted []string `zon:"trusted"`
	}
	saved, err := d.SavedRules(root)
	if err == nil {
		_, err = load(d.TrustFile(root), &trust)
	}
	p := policy.Policy{Project: project.Policy.Rules, Operator: operator.Policy.Rules, Saved: saved, Trusted: trust.Trusted}
	for _, b := range operator.Bundles {
		p.Ceilings = append(p.Ceilings, policy.Ceiling{Name: policy.Layer(b.String()), Rules: b.Policy.Rules})
	}
	return p, err
}
