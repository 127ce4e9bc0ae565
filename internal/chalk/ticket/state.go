package ticket

import (
	"time"

	"chock/internal/chalk/lesson"
	"chock/internal/chat"
	"chock/internal/forge"
	"chock/internal/proof"
	"chock/internal/sessionlog"
)

// stateFormat is the version of state.json that this program writes.
const stateFormat = 1

// Phase is where a ticket stands.
type Phase string

// The phases.
const (
	Idle      Phase = "idle"
	Running   Phase = "running"
	Detained  Phase = "detention"
	Stopped   Phase = "stopped"
	Unready   Phase = "not_ready"
	Failed    Phase = "failed"
	Finished  Phase = "finished"
	Submitted Phase = "submitted"
	// Closed is a ticket whose request was closed, or whose branches were cleaned up.
	Closed Phase = "closed"
	Merged Phase = "merged"
)

// State is all that is remembered of a ticket, in state.json.
type State struct {
	Format   int    `json:"format"`
	Ticket   Name   `json:"ticket"`
	Title    string `json:"title"`
	Phase    Phase  `json:"phase"`
	Worktree string `json:"worktree"`
	// Branch has the ticket's work, and Base is where the request goes.
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// Tip is the commit that the agent works from, and Green the last that passed, or where the work began.
	Tip   string `json:"tip,omitempty"`
	Green string `json:"green,omitempty"`
	// Start is the last commit that belongs to no ticket. Unhooked is the spec's commit, until the project's hooks
	// have run on it.
	Start    string `json:"start,omitempty"`
	Unhooked string `json:"unhooked,omitempty"`
	// Approved holds the keys of what a person has agreed to push.
	Approved []string `json:"approved,omitempty"`
	// Working is set if the workbench may hold an agent's work.
	Working bool `json:"working,omitempty"`
	// Detail says why the last run ended short.
	Detail string `json:"detail,omitempty"`
	// Checked is the hash of the checkpoints that passed the spec check.
	Checked string `json:"checked,omitempty"`

	// Intake is set if an agent drafts the spec.
	Intake *Intake `json:"intake,omitempty"`

	// Epic is the fleet that made the ticket. After is the work that it builds on,
	// and From the first commit that has all of that.
	Epic  Name    `json:"epic,omitempty"`
	After []Prior `json:"after,omitempty"`
	From  string  `json:"from,omitempty"`
	// Shared is set if it travels between machines, and Machine is where it last ran.
	Shared  bool   `json:"shared,omitempty"`
	Machine string `json:"machine,omitempty"`

	Sessions   []Session   `json:"sessions,omitempty"`
	Detentions []Detention `json:"detentions,omitempty"`
	Review     *Review     `json:"review,omitempty"`
	// Overruled is set if a person answered the review's findings, so they no longer hold the request back.
	Overruled bool `json:"overruled,omitempty"`
	// Proofs are those that passed, in order.
	Proofs []Proof `json:"proofs,omitempty"`
	// Helped is set while a person may have done the open checkpoint's work, so that a loop need only tick it.
	Helped bool `json:"helped,omitempty"`
	// NoteAt is the commit at which a person gave a note and changed nothing, until a loop has acted on that note.
	NoteAt string `json:"note_at,omitempty"`
	// Studied holds the ids of the review comments that have been read for a rule.
	Studied []string `json:"studied,omitempty"`
	// Flaky and Dropped are the tests that a release before proofs found flaky, or no longer run.
	Flaky   []string `json:"flaky,omitempty"`
	Dropped []string `json:"dropped,omitempty"`

	Pushed  string        `json:"pushed,omitempty"`
	Request *forge.Opened `json:"request,omitempty"`
	// Routed says which of its labels and its reviewers the request has been given.
	Routed []string `json:"routed,omitempty"`
	// Aftermath is what became of the request. Merging is set while the workbench holds a merge.
	Aftermath Aftermath `json:"aftermath,omitzero"`
	Merging   *Merging  `json:"merging,omitempty"`
	// RecordsMissing is set if the database lacks some of this.
	RecordsMissing bool `json:"records_missing,omitempty"`
}

// Kind is what a session was for.
type Kind string

// The kinds of session.
const (
	Check    Kind = "check"
	Loop     Kind = "loop"
	Reading  Kind = "review"
	Fix      Kind = "fix"
	Judging  Kind = "judge"
	Distill  Kind = "lesson"
	Picking  Kind = "recall"
	Planning Kind = "plan"
	Drafting Kind = "draft"
)

// Session is one agent's session, and what came of it.
type Session struct {
	ID    string `json:"id"`
	Kind  Kind   `json:"kind"`
	Model string `json:"model"`
	// Head is the SHA-256 of the log's last line.
	Head string `json:"head,omitempty"`
	sessionlog.Totals
	// Stopped is the class of the error that ended it early.
	Stopped chat.Class `json:"stopped,omitempty"`

	// Lost is set if its machine stopped without a word, so what it spent is not known.
	Lost bool `json:"lost,omitempty"`

	// Pending is the hash of a read-only session's question, until the ticket has used the answer.
	Pending string `json:"pending,omitempty"`

	// Ticked counts the checkpoints that were found finished after it.
	Ticked int `json:"ticked,omitempty"`

	// Opinion is a judge's answer.
	Opinion *proof.Opinion `json:"opinion,omitempty"`

	// Round is the place, from 1, of the aftermath's round that a loop was for, or 0.
	Round int `json:"round,omitempty"`

	// The rest is for loops and fix rounds. Retry counts the failed attempts just before this one.
	Retry       int      `json:"retry,omitempty"`
	Checkpoint  string   `json:"checkpoint,omitempty"`
	Lessons     []string `json:"lessons,omitempty"`
	Commit      string   `json:"commit,omitempty"`
	Failure     string   `json:"failure,omitempty"`
	Verdict     Verdict  `json:"verdict,omitempty"`
	Fingerprint string   `json:"fingerprint,omitempty"`
	Failing     []string `json:"failing,omitempty"`
	// Summary and Caveats are the agent's own words, for the request.
	Summary string   `json:"summary,omitempty"`
	Caveats []string `json:"caveats,omitempty"`
}

// Started is read from the id.
func (s Session) Started() time.Time { return sessionlog.Ref{ID: s.ID}.Start() }

// Detention is one parking of work.
type Detention struct {
	Branch string `json:"branch"`
	// Commit is the parked work, and From the last passing commit below it.
	Commit string `json:"commit"`
	From   string `json:"from"`
	Next   string `json:"next"`
	// Open holds until office hours, or a run that starts again without the parked work.
	Open bool `json:"open"`
	// Passing is set if the cause was not in the work, so a fleet that is resumed tries again.
	Passing bool `json:"passing,omitempty"`
	// Unread marks finished work that waits for a person to read it at `chalk submit`.
	Unread bool `json:"unread,omitempty"`
	// Withheld is set if the parked work may not be pushed, so only the machine that parked it has it.
	Withheld bool `json:"withheld,omitempty"`
	// ForFindings marks a detention for what the review found.
	ForFindings bool          `json:"for_findings,omitempty"`
	Lesson      lesson.Lesson `json:"lesson"`
	// Unsaved is set if the database does not have the lesson as it is here.
	Unsaved bool `json:"unsaved,omitempty"`
}

// Review is the last word of the final review.
type Review struct {
	Commit   string   `json:"commit"`
	Pass     bool     `json:"pass"`
	Findings []string `json:"findings,omitempty"`
	// Fault says why it did not run.
	Fault string `json:"fault,omitempty"`
}

// OpenDetention returns the detention that waits for a person, or nil.
func (s *State) OpenDetention() *Detention {
	if n := len(s.Detentions); n > 0 && s.Detentions[n-1].Open {
		return &s.Detentions[n-1]
	}
	return nil
}

func (s *State) closeDetentions() {
	for i := range s.Detentions {
		s.Detentions[i].Open = false
	}
}

// Fixes lists the lessons that people resolved.
func (s *State) Fixes() (fixes []lesson.Lesson) {
	for _, d := range s.Detentions {
		if d.Lesson.State == lesson.Resolved {
			fixes = append(fixes, d.Lesson)
		}
	}
	return fixes
}

// BegunAgain marks a session that a usage limit cut short. With the one after it, it counts once.
func (s Session) BegunAgain() bool { return s.Failure == sleptThrough }

// Count is how many sessions there were of a kind.
func (s *State) Count(kind Kind) (n int) {
	for _, one := range s.Sessions {
		if one.Kind == kind && !one.BegunAgain() {
			n++
		}
	}
	return n
}

// Spent adds up every session.
func (s *State) Spent() (all sessionlog.Totals) {
	for _, one := range s.Sessions {
		all.Merge(one.Totals)
	}
	return all
}
