package ticket

import (
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/proof"
)

// Proof is what a ticket keeps of a proof that passed.
type Proof struct {
	Commit   string          `json:"commit"`
	Counts   proof.Counts    `json:"counts"`
	Findings []proof.Finding `json:"findings,omitempty"`
	// Judge is the session that accepted the findings which needed judgement.
	Judge string `json:"judge,omitempty"`
	// ByPerson marks commits that a person made or took over, whose changes to tests no judge has read.
	ByPerson bool `json:"by_person,omitempty"`
	// Spec is the hash of the person's checkpoints, and Final is set if none was left open.
	Spec  string `json:"spec"`
	Final bool   `json:"final,omitempty"`
}

// failing names the baseline's failures that are left.
func (p Proof) failing() []string {
	for _, f := range p.Findings {
		if f.Kind != proof.OldFailures {
			continue
		}
		if len(f.Subjects) == 0 {
			return []string{"the rubric, which names no failing test"}
		}
		return f.Subjects
	}
	return nil
}

func (s *State) lastProof() Proof {
	if len(s.Proofs) == 0 {
		return Proof{}
	}
	return s.Proofs[len(s.Proofs)-1]
}

// predatesProofs reports whether the ticket's loops were passed by a release that made no proofs.
func (s *State) predatesProofs() bool {
	return len(s.Proofs) == 0 && slices.ContainsFunc(s.Sessions, func(one Session) bool { return one.Commit != "" })
}

func (s *State) stillFailing() []string { return s.lastProof().failing() }

// addProof returns the proof as it is kept. One of a person's commits may span earlier proofs, so it loses the
// findings that those have.
func (s *State) addProof(p Proof) Proof {
	var kept []proof.Finding
	for _, f := range p.Findings {
		if p.ByPerson && f.Kind != proof.OldFailures && len(f.Subjects) > 0 {
			known := s.subjects(func(_ Proof, earlier proof.Finding) bool { return earlier.Kind == f.Kind })
			f.Subjects = only(f.Subjects, func(subject string) bool { return !slices.Contains(known, subject) })
			if len(f.Subjects) == 0 {
				continue
			}
		}
		kept = append(kept, f)
	}
	p.Findings = kept
	s.Proofs = append(s.Proofs, p)
	return p
}

// opinionOf returns the answer of a judge's session, or nil if this machine does not have it.
func (s *State) opinionOf(id string) *proof.Opinion {
	if i := slices.IndexFunc(s.Sessions, func(one Session) bool { return one.ID == id }); i >= 0 {
		return s.Sessions[i].Opinion
	}
	return nil
}

// findingFilter picks among the findings of all a ticket's proofs.
type findingFilter func(Proof, proof.Finding) bool

func withEffect(effect proof.Effect) findingFilter {
	return func(_ Proof, f proof.Finding) bool { return f.Effect == effect }
}

// subjects lists the tests or files of some findings, once each.
func (s *State) subjects(pick findingFilter) (all []string) {
	for _, p := range s.Proofs {
		for _, f := range p.Findings {
			if pick(p, f) {
				all = append(all, f.Subjects...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// findings describes some findings in Markdown.
func (s *State) findings(pick findingFilter) (lines []string) {
	for _, p := range s.Proofs {
		for _, f := range p.Findings {
			if pick(p, f) {
				lines = append(lines, p.inMarkdown(f))
			}
		}
	}
	return lines
}

// inMarkdown makes code even of the finding's own sentence, as it may have come from a fleet's remote.
func (p Proof) inMarkdown(f proof.Finding) string {
	return fmt.Sprintf("%s in %s", code(f.String()), git.Short(p.Commit))
}

// isJudgedChange picks the findings about a change that a judge, and not a person, has accepted.
func isJudgedChange(p Proof, f proof.Finding) bool { return needsJudge(f) && !p.ByPerson }

// accepted describes in Markdown what judges accepted, each with its reason. Failures are named only while they last.
func (s *State) accepted() (lines []string) {
	for i, p := range s.Proofs {
		before := len(lines)
		for _, f := range p.Findings {
			if isJudgedChange(p, f) || f.Kind == proof.OldFailures && i == len(s.Proofs)-1 {
				lines = append(lines, p.inMarkdown(f))
			}
		}
		if opinion := s.opinionOf(p.Judge); opinion != nil && len(lines) > before {
			lines = append(lines, "The judge's reason: "+code(opinion.Reason))
		}
	}
	return lines
}

// describeProof has a line for each finding, which is safe for a terminal.
func (s *State) describeProof(p Proof) (lines []string) {
	labels := map[proof.Effect]string{
		proof.NeedsJudgement: "accepted by the judge",
		proof.Flagged:        "flagged",
		proof.Listed:         "note",
		proof.Proves:         "proof",
	}
	for _, f := range p.Findings {
		label := labels[f.Effect]
		if p.ByPerson && f.Effect == proof.NeedsJudgement {
			label = "not judged"
		}
		lines = append(lines, label+": "+f.String())
	}
	if opinion := s.opinionOf(p.Judge); opinion != nil {
		lines = append(lines, "the judge's reason: "+text.Line(opinion.Reason))
	}
	return lines
}

func (s *State) findingsForReview() string {
	var b strings.Builder
	for _, p := range s.Proofs {
		if lines := s.describeProof(p); len(lines) > 0 {
			fmt.Fprintf(&b, "In %s:\n%s\n", git.Short(p.Commit), bullets(lines))
		}
	}
	return b.String()
}
