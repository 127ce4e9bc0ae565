// Package evidence lets a passed proof travel with the code.
//
// A proof becomes an in-toto statement with the test-result predicate, whose subject is a git tree. The statement goes
// in a DSSE envelope with an SSH signature by the key that seals logs. The envelope is one line of a git note on that
// tree, which makes the note an in-toto bundle. Package checkout stores and pushes the notes.
//
// Anyone who can push to a repository can write its notes, so nothing in one is believed before its signature is.
package evidence

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chock/internal/base/secret"
	"chock/internal/checkout"
	"chock/internal/proof"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// Source is what a statement is made from.
type Source struct {
	// Result must have passed, and must still have its Check.
	Result proof.Result
	// Session is the id of the session whose log records the proof, and Head is that log's last event.
	// Both are zero if there is no such log.
	Session string
	Head    sessionlog.Event
	// Secrets are those that the check was granted.
	Secrets *secret.Set
}

// Record signs a passed proof with the software key at keyPath, and stores it in the person's repository.
func Record(c *checkout.Checkout, keyPath string, from Source) error {
	line, err := Statement(c, keyPath, from)
	if err != nil {
		return err
	}
	return store(c, from.Result.Tree, line)
}

// Statement is Record for a repository on another machine. It returns the signed statement, for Adopt.
func Statement(c *checkout.Checkout, keyPath string, from Source) (string, error) {
	if !from.Result.Passed {
		return "", errors.New("a proof that did not pass is not signed")
	}
	key, err := seal.SoftwareKey(keyPath)
	if err != nil {
		return "", fmt.Errorf("the proof could not be signed: %w", err)
	}
	// The base may be a commit that is never published, or that a squash replaces. Its tree stays the same.
	base, _, err := c.Maybe("rev-parse", "--quiet", "--verify", from.Result.Old+"^{tree}")
	if err != nil {
		return "", err
	}
	payload, err := from.claim(newRedactor(from.Secrets, c.Dir), base).marshal()
	if err != nil {
		return "", err
	}
	line, err := sign(payload, key)
	if err != nil {
		return "", fmt.Errorf("the proof could not be signed: %w", err)
	}
	return line, nil
}

// Adopt stores a statement that another machine signed, if it is about the files of a commit, and reports whether
// it is. The signature stays that machine's, so whoever verifies the proof decides whether to trust it.
func Adopt(c *checkout.Checkout, commit, line string) (bool, error) {
	tree, err := c.Run("rev-parse", commit+"^{tree}")
	if err != nil || strings.Contains(line, "\n") || (Policy{}).check(line, tree).Status == False {
		return false, err
	}
	return true, store(c, tree, line)
}

func store(c *checkout.Checkout, tree, line string) error {
	if err := c.Notes().Add(tree, line); err != nil {
		return fmt.Errorf("the proof could not be stored under %s: %w", checkout.NotesRef, err)
	}
	return nil
}

// claim leaves out the check's output and the judge's reason, since a statement is published unread.
func (s Source) claim(redact redactor, base string) Claim {
	r := s.Result
	claim := Claim{
		Tree: r.Tree, Base: base, Result: Passed, Sandbox: r.Check.Sandbox,
		Check: Check{
			Command: redact.command(r.Command), Counts: r.Counts,
			Judged: r.Judgement != nil, Time: time.Now().UTC().Truncate(time.Second),
		},
	}
	// Warnings go first, so that the bound never drops one for a finding that only informs.
	warnings := slices.DeleteFunc(slices.Clone(r.Findings), func(f proof.Finding) bool { return !warns(f) })
	findings := slices.Concat(warnings, slices.DeleteFunc(slices.Clone(r.Findings), warns))
	for _, f := range findings[:min(len(findings), mostFindings)] {
		f.Text = redact.short(f.Text)
		f.Subjects = redact.list(f.Subjects)
		claim.Findings = append(claim.Findings, f)
	}
	if len(warnings) > 0 {
		claim.Result = Warned
	}
	if !r.Check.Green() || r.Counts.Failed > 0 {
		claim.Result = Failed
		claim.Failing = redact.list(r.Check.Failing())
	}
	if s.Head.Line != nil {
		claim.Log = &Log{Hash: s.Head.Hash(), LogPlace: LogPlace{Session: s.Session, Event: s.Head.ID}}
	}
	return claim
}

func warns(f proof.Finding) bool { return f.Effect != proof.Listed && f.Effect != proof.Proves }
