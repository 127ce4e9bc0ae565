package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/export"
)

// ErrAuditGap means that a sink which a bundle requires lacks part of the log.
var ErrAuditGap = errors.New("a required audit sink lacks part of the log")

// startSinks begins the bundles' exports and the person's. One that both name is the bundle's.
func (s *Session) startSinks() {
	add := func(kind func(string) *export.Sink, path, requiredBy string) {
		whole, _ := filepath.Abs(path)
		if one := kind(whole); path != "" && !slices.ContainsFunc(s.sinks, func(other *export.Sink) bool { return other.Name == one.Name }) {
			one.RequiredBy = requiredBy
			s.sinks = append(s.sinks, one)
			one.Start(s.Path)
			one.Grew(s.log.Chain().Size)
		}
	}
	for _, b := range s.Operator.Bundles {
		add(export.Folder, b.Audit.ExportDir, b.String())
		add(export.Syslog, b.Audit.ExportSyslog, b.String())
	}
	add(export.Folder, s.ExportDir, "")
	add(export.Syslog, s.ExportSyslog, "")
	s.log.Grew = func(size int64) {
		for _, one := range s.sinks {
			one.Grew(size)
		}
	}
}

// waitForSinks waits for each sink, and gives up on one with a gap. A required one's changes the outcome.
func (s *Session) waitForSinks(o Outcome, wait func(*export.Sink) error) Outcome {
	s.sinks = slices.DeleteFunc(s.sinks, func(one *export.Sink) bool {
		gap := wait(one)
		if gap == nil {
			return false
		}
		one.Stop()
		words := text.Line(fmt.Sprintf("%v; the log itself is whole, and a resume or `chock sessions export` sends the rest", gap))
		if one.RequiredBy != "" {
			words = fmt.Sprintf("%s requires it, and %s", one.RequiredBy, words)
		}
		s.Screen.Warn(words)
		if one.RequiredBy != "" && o.Reason != sessionlog.Signalled {
			o = Outcome{Reason: sessionlog.AuditGap, Code: 9, Detail: strings.TrimSuffix(ErrAuditGap.Error()+"; "+o.Detail, "; ")}
		}
		return true
	})
	return o
}
