package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"chock/internal/chat"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// auditTargets measures the audit of a mirror that 25 people have filled, with sessions of 30 turns.
func auditTargets(r *report) {
	const people, sessionsEach, turns = 25, 400, 30
	store := sessionlog.Store(scratch)
	mirror := filepath.Join(scratch, "mirror")
	signers := make([]string, people)
	var writers sync.WaitGroup
	for i := range people {
		writers.Go(func() {
			login := fmt.Sprint("user", i)
			key := filepath.Join(scratch, "keys", login)
			public := must(seal.SoftwareKey(key)).PublicKey()
			signers[i] = login + "@example.com " + string(ssh.MarshalAuthorizedKey(public))
			for n := range sessionsEach {
				ref := store.New("mirror")
				events := typicalSession(ref.ID, login, n, turns)
				w := must(sessionlog.Create(ref.Path, func(sessionlog.Event) {}, events...))
				must(seal.Sign(ref.Path, w.Chain().Head, key))
				check(w.Close())
			}
		})
	}
	writers.Wait()
	signersFile := filepath.Join(scratch, "signers")
	check(os.WriteFile(signersFile, []byte(strings.Join(signers, "")), 0o600))
	digest := []string{"openssl", "dgst", "-sha256"}
	var size int64
	for _, path := range must(filepath.Glob(mirror + "/*" + sessionlog.Ext)) {
		digest = append(digest, filepath.Base(path))
		size += must(os.Stat(path)).Size()
	}
	got := alternate(
		func() metered {
			return meter(command(mirror, *chockPath, "audit", ".", "--allowed-signers", signersFile, "--json")).passed()
		},
		func() metered { return meter(command(mirror, digest...)).passed() })
	var audited struct{ Spend sessionlog.Totals }
	_, printed, _ := strings.Cut(got[0][0].said, "{") // lines of progress come first
	check(json.Unmarshal([]byte("{"+printed), &audited))
	if audited.Spend.Turns != people*sessionsEach*turns {
		check(fmt.Errorf("the audit counted %d turns", audited.Spend.Turns))
	}
	r.ratio(fmt.Sprintf("`chock audit --json` of 10,000 logs of %d kB", size/(people*sessionsEach)/1000), "ms",
		medianOf(got[0], metered.took), "`openssl dgst -sha256`", medianOf(got[1], metered.took), 2)
	peak := medianOf(got[0], metered.memory)
	r.row("Its peak memory", fmt.Sprintf("%.1f MiB", peak), "", "", "≤ 128 MiB", peak <= 128)
	check(os.RemoveAll(mirror))
}

// typicalSession has the events of a real run, at their real sizes. Each turn reads or prints about 90 lines.
func typicalSession(id, login string, n, turns int) []sessionlog.Body {
	hash := func(of string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(id+of))) }
	commit := func(of string) string { return hash(of)[:40] }
	lines := func(count int) string { return strings.Repeat("\tif err := step(\"one\"); err != nil {\n", count) }
	origin := chat.Origin{Provider: "anthropic", Wire: "anthropic", Model: "claude-sonnet-5"}
	allowed := func(action string) sessionlog.Body {
		return sessionlog.ApprovalAnswer{
			Action: action, Allowed: true, Answer: "yes", By: "rule", Who: "the rule " + action + "=allow in chock.zon",
		}
	}
	events := []sessionlog.Body{
		sessionlog.SessionStart{Format: sessionlog.Format, Session: id, Project: "/home/" + login + "/app"},
		sessionlog.SessionConfig{ConfigHash: new(hash("config")), SandboxHash: hash("sandbox")},
		sessionlog.SandboxOpen{Run: 1, Reach: must(json.Marshal(lines(80)))},
		sessionlog.Identity{
			Person:  sessionlog.Person{Login: login, Email: login + "@example.com", Machine: login + "-laptop"},
			Version: "1.0.0", Remote: fmt.Sprintf("git@forge.example:team/app%d.git", n%20), Commit: commit("base"),
		},
		sessionlog.WorkspaceOpen{Path: "/home/" + login + "/workspaces/" + id + "/work", Base: commit("base")},
		sessionlog.ModelSetup{Setup: chat.Setup{Origin: origin, Address: "https://llm.example", System: lines(170)}},
		sessionlog.UserMessage{Text: lines(5)},
		allowed("net.registry.npm"), allowed("net.connect.example.api.443"),
	}
	cost := 0.016325
	for turn := range turns {
		call := fmt.Sprintf("toolu_%024d", turn)
		usage := chat.Usage{Input: 900, Output: 250, CacheRead: 3000 + 1100*turn, CacheWrite: 1100}
		events = append(events,
			sessionlog.AssistantMessage{Origin: origin, Reply: chat.Reply{Parts: []chat.Part{{Text: lines(20)}}}},
			sessionlog.ModelUsage{Origin: origin, Purpose: "turn", Usage: usage, Billing: chat.Priced, Cost: &cost},
			sessionlog.ToolCall{CallID: call, Name: "run_command", Summary: "go test ./..."},
			sessionlog.ToolResult{CallID: call, Text: lines(90)})
		if turn%3 == 0 {
			events = append(events, sessionlog.WorkspaceTree{CallID: call, Tree: commit(call), Head: commit("base")})
		}
	}
	made := []string{commit("first"), commit("head")}
	return append(events, allowed("workspace.apply"),
		sessionlog.WorkspaceMove{Head: made[1], Branch: "main", From: commit("base"), To: made[1], Commits: made},
		sessionlog.WorkspaceApply{
			Head: made[1], Branch: "main", Integrated: true, From: commit("base"), To: made[1], Commits: made,
		},
		sessionlog.WorkspaceClose{}, sessionlog.SessionEnd{Reason: sessionlog.Finished, Title: "Mend the parser"})
}
