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

// sinks copies the log to each export while it is written.
type sinks struct {
	s    *Session
	open []*export.Sink
}

// start begins the bundles' exports and the person's. One that both name is the bundle's.
func (sk *sinks) start() {
	add := func(kind func(string) *export.Sink, path, requiredBy string) {
		whole, _ := filepath.Abs(path)
		if one := kind(whole); path != "" && !slices.ContainsFunc(sk.open,
			func(other *export.Sink) bool { return other.Name == one.Name }) {
			one.RequiredBy = requiredBy
			sk.open = append(sk.open, one)
			one.Start(sk.s.Path)
			one.Grew(sk.s.log.Chain().Size)
		}
	}
	for _, b := range sk.s.Operator.Bundles {
		add(export.Folder, b.Audit.ExportDir, b.String())
		add(export.Syslog, b.Audit.ExportSyslog, b.String())
	}
	add(export.Folder, sk.s.ExportDir, "")
	add(export.Syslog, sk.s.ExportSyslog, "")
	sk.s.log.Grew = func(size int64) {
		for _, one := range sk.open {
			one.Grew(size)
		}
	}
}

// wait waits for each sink, and gives up on one that lacks part of the log. If that sink is required, the outcome
// becomes an audit gap.
func (sk *sinks) wait(o Outcome, wait func(*export.Sink) error) Outcome {
	sk.open = slices.DeleteFunc(sk.open, func(one *export.Sink) bool {
		gap := wait(one)
		if gap == nil {
			return false
		}
		one.Stop()
		message := text.Line(fmt.Sprintf("%v; the log itself is whole, "+
			"and a resume or `chock sessions export` sends the rest", gap))
		if one.RequiredBy != "" {
			message = fmt.Sprintf("%s requires it, and %s", one.RequiredBy, message)
		}
		sk.s.Screen.Warn(message)
		if one.RequiredBy != "" && o.Reason != sessionlog.Signalled {
			o = Outcome{
				Reason: sessionlog.AuditGap,
				Code:   9,
				Detail: strings.TrimSuffix(ErrAuditGap.Error()+"; "+o.Detail, "; "),
			}
		}
		return true
	})
	return o
}
