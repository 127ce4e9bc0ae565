package ticket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
	"chock/internal/forge"
)

// MaxSource bounds the text that a spec is drafted from, in bytes. It fits the longest issue that GitHub takes.
const MaxSource = 256 << 10

// Source is what a spec is drafted from: an issue, as it stood when it was named or labelled, or a file.
type Source struct {
	// Issue is 0 for a file.
	Issue int64  `json:"issue,omitempty"`
	URL   string `json:"url,omitempty"`
	Title string `json:"title,omitempty"`
	Text  string `json:"text,omitempty"`
}

// Intake is how far a ticket has come from its source to a spec.
type Intake struct {
	Source
	// Questions are those of the last draft, until they are answered.
	Questions []string `json:"questions,omitempty"`
	Answers   []Answer `json:"answers,omitempty"`
	// Drafted is set while the committed spec takes every answer into account.
	Drafted bool `json:"drafted,omitempty"`
	// Since is how many sessions the ticket had when a draft fell due. Report is that draft, until it is committed.
	Since  int         `json:"since,omitempty"`
	Report *specReport `json:"report,omitempty"`
}

// Answer is what a person said to a draft's questions.
type Answer struct {
	// Key names where the note came from, such as a comment, or is "".
	Key       string   `json:"key,omitempty"`
	Questions []string `json:"questions,omitempty"`
	Note      string   `json:"note"`
}

// published leaves out every text. The spec travels as a commit.
func (in *Intake) published() *Intake {
	if in == nil {
		return nil
	}
	return &Intake{Source: Source{Issue: in.Issue, URL: in.URL}, Drafted: in.Drafted}
}

// Issue is the number of the issue that the ticket is for, or 0.
func (s *State) Issue() int64 {
	if s.Intake == nil {
		return 0
	}
	return s.Intake.Issue
}

// Questions are those that keep the ticket from running.
func (s *State) Questions() []string {
	if s.Intake == nil {
		return nil
	}
	return s.Intake.Questions
}

// TakesAnswer reports whether a note would have the spec drafted again. That holds until work begins.
func (s *State) TakesAnswer() bool {
	return s.Intake != nil && s.Count(Loop) == 0 && len(s.Detentions) == 0 && s.Pushed == ""
}

// SourceOf returns the source for an issue whose text is approved.
func SourceOf(issue forge.Issue) (Source, error) {
	s := Source{Issue: issue.Number, URL: issue.URL, Title: issue.Title, Text: text.Clean([]byte(issue.Body))}
	switch {
	case issue.Confidential:
		return s, notReadyf("issue #%d is confidential, and more people could read its spec and its request; "+
			"save what they may know in a file, and give that to `chalk new TICKET --from`", issue.Number)
	case !issue.Open:
		return s, notReadyf("issue #%d is closed; reopen it, or save its text in a file and give that", issue.Number)
	case len(s.Text) > MaxSource:
		return s, notReadyf("issue #%d is longer than the limit of %s; shorten it", issue.Number, text.Size(MaxSource))
	}
	return s, nil
}

// ReadSource reads what a person named: an issue by its number or URL, or a file.
func (r *Repo) ReadSource(ctx context.Context, ref string) (Source, error) {
	// No issue's URL fits an empty place, so an error means a URL too.
	if number, err := (forge.Place{}).ParseIssue(ref); number == 0 && err == nil {
		return readSourceFile(ref)
	}
	settings, err := r.Settings()
	if err != nil {
		return Source{}, err
	}
	if remote, _ := r.Remotes().Remote(); remote == "" {
		return Source{}, notReadyf("the repository has no remote named origin, so it has no issues; " +
			"add one, or save the issue in a file and give that")
	}
	client, err := r.Remotes().Forge(ctx, settings)
	if err != nil {
		return Source{}, err
	}
	number, err := client.ParseIssue(ref)
	if err != nil {
		return Source{}, notReady(err)
	}
	issue, err := client.Issue(ctx, number)
	if err != nil {
		return Source{}, notReady(err)
	}
	return SourceOf(issue)
}

func readSourceFile(path string) (Source, error) {
	data, err := text.ReadFile(path, MaxSource)
	s := Source{Title: filepath.Base(path), Text: text.Clean(data)}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s, notReadyf("--from takes an issue's number or URL, or a file, and there is no file %s",
			text.Line(path))
	case err != nil:
		return s, notReady(err)
	case text.Blank(s.Text) || !text.IsText(s.Text):
		return s, notReadyf("%s holds no text to draft a spec from; describe the work there, in UTF-8", text.Line(path))
	}
	return s, nil
}

// NewFrom makes a ticket whose spec is still to be drafted, and returns the repository as seen from its worktree. It
// spends nothing, and is safe to repeat: the ticket keeps the text that it was first given.
func (r *Repo) NewFrom(ctx context.Context, name Name, source Source) (*Repo, error) {
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	t, err := r.lock(name, nil, time.Second)
	if err != nil {
		return nil, notReady(err)
	}
	defer t.Release()
	switch in := t.State.Intake; {
	case in == nil:
		err = t.drafter().enter(ctx, settings, source)
	case in.Issue != source.Issue || in.Issue == 0 && in.Text != source.Text:
		err = notReadyf("%s was made from another text; choose another name, or have it drafted again with "+
			"`chalk office-hours -m NOTE` in %s", name, t.State.Worktree)
	}
	if err != nil {
		return nil, err
	}
	isNew := !t.assignee().hasWorktree()
	if err := t.assignee().checkOut(); err != nil {
		return nil, err
	}
	if isNew {
		t.infof("made the worktree %s, on %s, for a request into %s", t.State.Worktree, t.State.Branch, t.State.Base)
	}
	return r.creator().in(t.State.Worktree)
}

// enter stores a new ticket. The state comes before the worktree, so that a command which is killed here can go on.
func (d drafter) enter(ctx context.Context, settings chalkconf.Settings, source Source) error {
	r := d.t.Repo
	name := d.t.State.Ticket
	if err := settings.NeedRubric(); err != nil {
		return notReady(err)
	}
	base, err := r.Remotes().freshBase(ctx, settings)
	if err != nil {
		return err
	}
	merged, _ := r.files().file(base.Commit, name.Spec(), MaxSource)
	hasBranch, err := r.Remotes().has(name.Branch())
	if err != nil {
		return err
	}
	if d.t.State.Branch != "" || merged != nil || hasBranch || exists(r.creator().worktreeOf(name)) {
		return notReadyf("%s is a ticket already, and was left as it is; choose another name", name)
	}
	d.t.State = &State{
		Format: stateFormat,
		Ticket: name,
		Title:  text.Line(text.Flatten(source.Title, 200)),
		Phase:  Idle,
		Branch: name.Branch(),
		Base:   base.Branch,
		Tip:    base.Commit,
		Start:  r.Remotes().startFrom(base),
		Intake: &Intake{Source: source},
	}
	return d.t.save()
}

// Answer stores a person's answer, so that the next draft or run drafts the spec again. It spends nothing. An answer
// whose key was given before is ignored.
func (t *LockedTicket) Answer(key, note string) error {
	in := t.State.Intake
	if in != nil && key != "" && slices.ContainsFunc(in.Answers, func(a Answer) bool { return a.Key == key }) {
		return nil
	}
	if !t.State.TakesAnswer() {
		return notReadyf("%s has no draft that waits for an answer", t.State.Ticket)
	}
	if n := len(in.Answers); key == "" && !in.Drafted && n > 0 && in.Answers[n-1].Note == note {
		return nil // the command was interrupted, and run again
	}
	if err := t.journal.addNote(note, "", t.State.Branch, t.State.Tip); err != nil {
		return err
	}
	asked := in.Questions
	if len(asked) == 0 && t.State.Phase == Unready && t.State.Detail != "" {
		asked = []string{t.State.Detail}
	}
	in.Answers = append(in.Answers, Answer{Key: key, Questions: asked, Note: text.Cut(note, MaxNote)})
	in.Questions = nil
	in.Drafted = false
	in.Since = len(t.State.Sessions)
	in.Report = nil
	t.State.Phase = Idle
	t.State.Detail = ""
	return t.save()
}

func (s Source) String() string {
	if s.Issue == 0 {
		return text.Line(s.Title)
	}
	return fmt.Sprint("issue #", s.Issue)
}
