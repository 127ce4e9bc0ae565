package home

import (
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/proof/evidence"
)

// hostEvidence stores the proof that the host signed. This machine did not run the check, so it signs nothing.
type hostEvidence struct{ *visit }

func (e hostEvidence) Sign(commit string) { e.adopt(commit) }

func (e hostEvidence) Line(commit string) string {
	switch {
	case e.request.Evidence == "":
		return ""
	case e.adopt(commit):
		return "\nto see its proof, which the host signed: chock proof show " + git.Short(commit)
	}
	return "\nthat commit has no signed proof, as its files are not exactly those that were checked"
}

// adopt only warns of a failure, because the work is approved by now.
func (e hostEvidence) adopt(commit string) bool {
	if e.request.Evidence == "" {
		return false
	}
	adopted, err := evidence.Adopt(&e.c.Project.Checkout, commit, e.request.Evidence)
	if err != nil {
		e.c.Screen.Warn(text.Line(err.Error()))
	}
	return adopted && err == nil
}
