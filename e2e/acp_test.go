package e2e

import (
	"os"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

func TestAnEditorRunsCancelsAndLoadsASession(t *testing.T) {
	w := newWorld(t)
	w.useNode()
	w.prepare("acp", "npm install")
	w.install(must(os.Executable()), "bin/odd")
	w.onPath(".nvm/versions/node/v0/bin", "bin")
	w.setenv(`SERVERS=[{"name":"My tools","command":"odd","args":["serve-odd"],"env":[]}]`)
	w.model.Play(
		fakemodel.Use("update_plan", `{"steps":[{"id":"1","text":"Edit","status":"done"}]}`),
		fakemodel.Use("mcp__My-tools__a_b", "{}"),
		edit("two", "deux"), fakemodel.Shell(commitAll), fakemodel.Say("Translated."),
		fakemodel.Run("sleep", "600"), fakemodel.Run("git", "pull"), fakemodel.Fail(401,
			"authentication_error", "bad key"),
		fakemodel.Shell("echo loose >b.txt"), fakemodel.Say("Left loose."))
	heard := w.sh("node editor.js translate wait pull fail loose /diff")
	w.inOrder(heard, `"loadSession":true`, `"status":"completed"`, `permission {`, "Allow mcp.My-tools.tool.a_b?",
		"call 1 is to a_b", `-two\n+deux`, "lated.",
		`permission {`, "1 commit to merge", "applied to main", `stopped {"stopReason":"end_turn"}`,
		"sleep 600", `"status":"failed"`, `stopped {"stopReason":"cancelled"}`, "Allow git.pull?",
		`stopped {"stopReason":"cancelled"}`,
		`stopped "`, "bad key", `"loose."`, "+loose", "exit 0")
	w.has(heard, "available_commands_update")
	w.has(w.read("a.txt"), "deux")
	same(w, "who answered", logged[sessionlog.ApprovalAnswer](w)[0].By, "editor")
	w.chock("sessions", "verify").want(0)

	id := w.newest().ID
	w.model.Play(fakemodel.Run("cat", "b.txt"), fakemodel.Say("Still there."))
	w.inOrder(w.sh("node editor.js --load "+id+" again '/apply Keep it'"), "listed", id, "user_message_chunk",
		"translate", `plan {`, "Translated.", "Left loose.", "loaded {",
		`loose`, "there.", "Commit first?", "applied to main", "exit 0")
	w.has(w.lastRequest().Told(), "translate", "again")
	same(w, "the commit", w.sh("git log -1 --format=%s"), "Keep it")
	w.has(w.sh("node editor.js --load ../../x hello"), "has no session", "is not open")
}
