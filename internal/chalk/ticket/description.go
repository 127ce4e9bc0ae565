package ticket

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/chalk/checklist"
	"chock/internal/chalk/lesson"
	"chock/internal/chalk/requesttext"
	"chock/internal/proof"
)

// page is Markdown in which all text from elsewhere has passed through code or prose, so that it cannot link,
// mention anyone, close an issue or give the forge a command.
type page struct{ strings.Builder }

func code(s string) string {
	s = text.Line(requesttext.WithoutClosing(text.Flatten(s, 400)))
	s = strings.ReplaceAll(s, "<!--", "<!\u2060--") // a marker must not be found even in code
	fence := "`"
	for strings.Contains(s, fence) {
		fence += "`"
	}
	if fence != "`" || s == "" {
		s = " " + s + " "
	}
	return fence + s + fence
}

// prose is one paragraph of a model's or a person's words.
func prose(s string) string {
	const longest = 700
	s = requesttext.WithoutClosing(text.Flatten(s, longest))
	return inert(strings.ReplaceAll(s, "<!--", "<!\u2060--"))
}

// list keeps each section within its share of the 65,536 characters that a forge takes.
func (p *page) list(heading string, items []string, asMarkdown func(string) string) {
	const share = 2000
	p.listWithin(share, heading, items, asMarkdown)
}

func (p *page) listWithin(share int, heading string, items []string, asMarkdown func(string) string) {
	if len(items) > 0 {
		fmt.Fprintf(p, "\n%s\n\n", heading)
	}
	for i, start := 0, p.Len(); i < len(items); i++ {
		item := asMarkdown(items[i])
		if i > 0 && p.Len()-start+len(item) > share {
			fmt.Fprintf(p, "- and %d more\n", len(items)-i)
			return
		}
		fmt.Fprintf(p, "- %s\n", item)
	}
}

// remember keeps an attempt's own words for the request. Mask hides the granted secrets.
func (s *Session) remember(said loopReport, mask func(string) string) {
	const mostCaveats = 5
	s.Summary = text.Flatten(mask(said.Summary), 700)
	for _, caveat := range said.Caveats[:min(len(said.Caveats), mostCaveats)] {
		// Unlike the summary, a caveat is in no commit, and so passes no check of the push.
		if private := (lesson.Lesson{Note: caveat}).PrivateNote(); private != "" {
			caveat = "A caveat is left out here, as it names " + private + ". The session's log has it."
		}
		s.Caveats = append(s.Caveats, text.Flatten(mask(caveat), 400))
	}
}

// description is all that a request's text is made from.
type description struct {
	*State
	spec   checklist.Spec
	rubric string
	// steering are the changed files that bear on how tests run, and outside those beyond the rubric's folder.
	steering, outside []string
}

func (d description) parts() []requesttext.Part {
	closes := ""
	if d.Issue() > 0 {
		closes = fmt.Sprint("Closes #", d.Issue())
	}
	why := ""
	if d.spec.Lead != d.spec.Title {
		why = prose(d.spec.Lead)
	}
	return []requesttext.Part{
		{Name: requesttext.Alerts, Text: d.alerts()},
		{Name: requesttext.What, Heading: "What changed", Text: d.what()},
		{Name: requesttext.Why, Heading: "Why", Text: why},
		{Name: requesttext.Caveats, Heading: "The agent's caveats", Text: d.caveats()},
		{Name: requesttext.Closes, Text: closes},
		{Name: requesttext.Proof, Heading: "Proof", Text: d.proof()},
		{Name: requesttext.Review, Heading: "Review", Text: d.review() + d.record()},
	}
}

// alerts are what a reviewer must know before trusting the rest.
func (d description) alerts() string {
	var p page
	accepted := "### Changes to tests that the judge accepted"
	if len(d.findings(isJudgedChange)) == 0 {
		accepted = "### Failures that the judge accepted"
	}
	p.list(accepted, d.accepted(), strings.Clone)
	p.list("### Changes to tests that no judge has read\n\n"+
		"A person made these or took them over, or an earlier release of Chalk passed them.",
		d.findings(func(p Proof, f proof.Finding) bool { return p.ByPerson && needsJudge(f) }), strings.Clone)
	p.list("### Tests that still fail\n\nThey failed before this work too. `chalk gate` stays red until they pass.",
		d.stillFailing(), code)
	var priors []string
	for _, prior := range d.After {
		priors = append(priors, prior.Ticket.Branch())
	}
	p.list("### Builds on\n\nThis work started from theirs, so merge those first.", priors, code)
	return p.String()
}

// wordsShare is the room for the summaries, and for the caveats, in bytes.
const wordsShare = 5000

// said lists some of the words of the attempts that passed, once each.
func (d description) said(words func(Session) []string) (all []string) {
	for _, one := range d.Sessions {
		for _, item := range words(one) {
			if one.Commit != "" && item != "" && !slices.Contains(all, item) {
				all = append(all, item)
			}
		}
	}
	return all
}

func (d description) checkpoints() (all []string) {
	for _, c := range d.spec.Checkpoints {
		all = append(all, c.Text)
	}
	return all
}

// what falls back on the checkpoints where no agent's words are known, as for work that a person finished.
func (d description) what() string {
	changes := d.said(func(one Session) []string { return []string{one.Summary} })
	if len(changes) == 0 {
		changes = d.checkpoints()
	}
	var p page
	p.listWithin(wordsShare, "", changes, prose)
	return p.String()
}

func (d description) caveats() string {
	var p page
	p.listWithin(wordsShare, "", d.said(func(one Session) []string { return one.Caveats }), prose)
	return p.String()
}

func (d description) proof() string {
	var p page
	outcome := "passes"
	if len(d.stillFailing()) > 0 {
		outcome = "fails, as it did on the base"
	}
	fmt.Fprintf(&p, "Chalk ran %s itself, in a fresh sandbox, and it %s.", code(d.rubric), outcome)
	if d.spec.Rubric != (checklist.Rubric{}) {
		p.WriteString(" That is the spec's own rubric, in place of the project's.")
	}
	if len(d.steering) == 0 {
		p.WriteString(" No test script or runner setting changed.")
	}
	p.WriteString("\n")
	p.list("### Flagged", d.findings(withEffect(proof.Flagged)), strings.Clone)
	p.list("### Tests that prove the work\n\nEach passes now, and does not pass on the code before it.",
		d.subjects(withEffect(proof.Proves)), code)
	p.list("### Changes to test scripts and runner settings\n\n"+
		"These can change what a green run means, so read them with care.", d.steering, code)
	p.list("### Changes outside the spec's folder\n\nIts rubric may not test these.", d.outside, code)
	p.list("### Tests that no longer run", d.Dropped, code)
	isFlaky := func(_ Proof, f proof.Finding) bool { return f.Kind == proof.Flaky }
	p.list("### Flaky tests", slices.Concat(d.Flaky, d.subjects(isFlaky)), code)
	p.list("### Other changes to tests", d.findings(func(p Proof, f proof.Finding) bool {
		return f.Effect == proof.Listed && !isFlaky(p, f)
	}), strings.Clone)
	return p.String()
}

func (d description) review() string {
	var p page
	p.WriteString(d.reviewInWords() + "\n")
	if d.Review != nil {
		p.list("### What the review still finds", d.Review.Findings, code)
	}
	var fixes []string
	for _, l := range d.Fixes() {
		note := code(l.Note)
		if private := l.PrivateNote(); private != "" {
			note = "a note that is left out here, as it names " + private
		}
		fixes = append(fixes, fmt.Sprintf("after %s, %s wrote: %s", code(l.Reason), code(l.Author), note))
	}
	p.list("### Human interventions", fixes, strings.Clone)
	return p.String()
}

func (s *State) reviewInWords() string {
	r := s.Review
	switch {
	case r == nil:
		return "No agent reviewed this work."
	case r.Fault != "":
		return "No agent has read this work, as the final review did not run: " + code(r.Fault)
	}
	message := "An independent agent read the work for stubs, weakened tests and drift, and passed it."
	if !r.Pass {
		message = "An independent agent still finds problems, and a person overruled it."
	}
	if r.Commit != s.Tip {
		message += " It has not read the commits that came later."
	}
	return message
}

// record has the figures, ids and hashes, folded away.
func (d description) record() string {
	const mostSessions, mostPriors = 70, 5
	var p page
	fmt.Fprintf(&p, "\n<details>\n<summary>A coding agent did this, driven by Chalk: %s, cost %s</summary>\n\n",
		text.Count(d.Count(Loop), "loop"), strings.ReplaceAll(d.Spent().CostText(), "<", "&lt;"))
	fmt.Fprintf(&p, "- Spec: %s\n- Proved commit: %s\n", code(d.Ticket.Spec()), d.Tip)
	if r := d.Review; r != nil && r.Pass && r.Commit == d.Tip {
		p.WriteString("- Review: passed\n")
	} else if r != nil && r.Pass {
		fmt.Fprintf(&p, "- Review: passed, on the earlier commit %s\n", r.Commit)
	}
	for _, prior := range d.After[:min(len(d.After), mostPriors)] {
		fmt.Fprintf(&p, "- Builds on: %s, up to %s\n", code(prior.Ticket.Branch()), prior.Commit)
	}
	fmt.Fprintf(&p, "- Loops: %d\n- Fix rounds: %d\n- Cost: %s\n- Detentions: %d\n- Human interventions: %d\n",
		d.Count(Loop), d.Count(Fix), d.Spent().CostText(), len(d.Detentions), d.HumanFixes())
	p.list("### Checkpoints", d.checkpoints(), func(c string) string { return "[x] " + code(c) })
	p.WriteString("\n### Sessions\n\nThe chain head is the SHA-256 of a log's last line. " +
		"`chock sessions verify ID` checks a log.\n\n| For | Session | Chain head | Cost |\n|---|---|---|---|\n")
	for _, one := range d.Sessions[max(len(d.Sessions)-mostSessions, 0):] {
		fmt.Fprintf(&p, "| %s | `%s` | `%s` | %s |\n", one.Kind, one.ID, one.Head, one.CostText())
	}
	if more := len(d.Sessions) - mostSessions; more > 0 {
		fmt.Fprintf(&p, "\n`chalk status --json` lists the %d before these.\n", more)
	}
	return p.String() + "\n</details>"
}
