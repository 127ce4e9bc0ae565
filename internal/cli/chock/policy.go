package chock

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/sandbox/proxy"
	"chock/internal/workspace"
)

func (a projectCommands) policyCommand() *cobra.Command {
	var rules []policy.Rule
	var req policy.Request
	explain := a.bundleFlag(a.Listing(&cobra.Command{
		Use:   "explain ACTION",
		Short: "Print the decision for an action, and the rule and layer that give it",
		Args:  cobra.ExactArgs(1),
		RunE: a.RunE(func(args []string) error {
			req.Action = args[0]
			return a.explain(req, rules)
		}),
	}))
	ruleFlag(explain, &rules)
	explain.Flags().StringVar(&req.Tool, "tool", "", "the tool that asks; by default, the one that usually does")
	explain.Flags().StringVar(&req.Model, "model", "", "the model; by default, the configured one")
	explain.Flags().StringVar(&req.AgentKind, "agent-kind", "main", "the kind of agent")
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "See what the rules decide",
		Args:  cli.SubcommandsOnly,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(explain)
	return cmd
}

func usualTool(action string) string {
	first, rest, _ := strings.Cut(action, ".")
	switch {
	case strings.HasPrefix(action, policy.Fetch):
		return "fetch_url"
	case strings.HasPrefix(action, policy.NixBuild+"."):
		return "nix_build"
	}
	return map[string]string{
		"call":   rest,
		"web":    "web_search",
		"exec":   "run_command",
		"git":    "run_command",
		"net":    "run_command",
		"skill":  "read_skill",
		"policy": "restrict_self",
	}[first]
}

func (a projectCommands) explain(req policy.Request, flags []policy.Rule) error {
	if policy.Pattern(req.Action).Check() != nil || strings.Contains(req.Action, "*") {
		return exit.Misusef("%q is not an action; give one name, such as git.push", text.Truncate(req.Action, 80))
	}
	project, _, err := workspace.Current()
	if err != nil {
		return exit.Misused(err)
	}
	operator, operatorErr := config.LoadOperator(a.Dirs, a.bundles...)
	settings, settingsErr := operator.Project(project.Root)
	loaded, err := runenv.LoadRules(a.Dirs, operator, project, settings)
	if err := cmp.Or(operatorErr, settingsErr, err); err != nil {
		return exit.Misused(err)
	}
	rules := loaded.Policy
	if p, err := operator.Provider(a.Dirs, ""); err == nil && req.Model == "" {
		req.Model = provider.ConfiguredModel(operator, a.Dirs, p)
	}
	rules.Flags = flags
	req.Tool = cmp.Or(req.Tool, usualTool(req.Action))
	req.Host, req.Private = proxy.Describe(req.Action)
	v := rules.Decide(req)
	var forChalk policy.Verdict
	if req.Action == policy.GitPush || req.Action == policy.GitForcePush {
		forChalk = loaded.Policy.DecideForChalk(req.Action)
		if req.AgentKind == policy.ChalkKind {
			v = forChalk
		}
	}
	if a.JSON {
		return cli.PrintJSON(struct {
			Action    string          `json:"action"`
			Decision  policy.Decision `json:"decision"`
			Rule      string          `json:"rule"`
			Layer     policy.Layer    `json:"layer"`
			Untrusted bool            `json:"untrusted"`
			// Chalk is the decision for a push that Chalk makes itself.
			Chalk policy.Decision `json:"chalk,omitempty"`
		}{req.Action, v.Decision, v.String(), v.Layer, v.Untrusted, forChalk.Decision})
	}
	why := "by " + v.Source()
	switch {
	case v.Untrusted:
		why = fmt.Sprintf("because a rule in %s can only tighten until you run `chock trust`", config.ProjectFile)
	case v.Unnamed():
		why = "because the address is private, and no rule names that host exactly"
	case req.Action == policy.SandboxJIT && v.Layer == policy.DefaultLayer:
		why += ", once a command fails by the write-and-execute rule; files that show a JIT lift it from the start"
	case req.Action == policy.SandboxDebug && v.Decision != policy.Allow:
		why += ", so no call may trace a process: only allow grants that"
	}
	if forChalk.Decision != "" && forChalk.Decision != v.Decision {
		why += fmt.Sprintf("; for Chalk's own pushes it is %s, by %s", forChalk.Decision, forChalk.Layer)
	}
	return cli.PrintLine(text.Line(fmt.Sprintf("%s: %s, %s", req.Action, v.Decision, why)))
}
