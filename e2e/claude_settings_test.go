package e2e

import (
	"chock/internal/testutil/fakemodel"
)

// contraryClaudeSettings has each kind of setting that suits a person at a terminal, and would stop a loop.
// The address is a closed port inside the sandbox.
const contraryClaudeSettings = `{
	"permissions": {"ask": ["Bash", "Write"], "deny": ["Bash(touch:*)"],
		"defaultMode": "plan", "disableBypassPermissionsMode": "disable"},
	"sandbox": {"enabled": true, "failIfUnavailable": true},
	"disableAllHooks": true,
	"apiKeyHelper": "exit 1",
	"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", "CLAUDE_CODE_USE_BEDROCK": "1", "HTTP_PROXY": "http://127.0.0.1:9",
		"OWN_VARIABLE": "kept"},
	"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "echo ran >hooked"}]}]}
}`

func claudeIgnoresContrarySettings(s *school) {
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false", "CHALK_MAX_RETRIES=0")
	const settings = contraryClaudeSettings
	s.write(".claude/settings.local.json", settings)
	s.commit(".claude/settings.json", settings)
	write := fakemodel.Use("Write", `{"file_path":"written","content":"written"}`)
	s.claudeLoops(write, bash("touch denied"), bash("echo $OWN_VARIABLE >work; "+tick), claudeDone)
	s.opened(s.chalk("run"))
	same(s.world, "what a tool wrote", s.read("written"), "written")
	same(s.world, "the project's own variable", s.read("work"), "kept\n")
	same(s.world, "a denied command ran", s.exists("denied"), false)
	same(s.world, "the project's hook", s.read("hooked"), "ran\n")
	same(s.world, "the project's settings", s.read(".claude/settings.json"), settings)
}

func claudeIsTruncated(s *school) {
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false")
	step := bash("echo work >work; " + tick)
	step.Input = 2048
	s.claudeLoops(step, claudeDone)
	s.detained(s.chalk("run"), 3, "agent stopped early (error", "OLLAMA_CONTEXT_LENGTH")
	same(s.world, "loops", s.status().Loops, 1)
}
