package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// ErrNoLogs means that a folder holds nothing to audit.
var ErrNoLogs = errors.New("it holds no logs")

// Options say what to audit.
type Options struct {
	Folder string
	// Signers are the only keys that are trusted. The auditor's own is not among them.
	Signers []seal.Signer
	// Since, if set, leaves earlier events out of the report. Every log is checked all the same.
	Since time.Time
	// Commit, if set, is the start of an id to trace, in lower case.
	Commit string
}

// Audit is a folder that has been read and checked.
type Audit struct {
	options Options
	// files has every log in the folder, and logs has the one copy of each that counts, oldest first.
	files, logs []*Log
	index       index
	findings    []Finding
}

// Read checks every log in a folder and those below it. It only reads.
func Read(ctx context.Context, o Options) (*Audit, error) {
	ls, err := list(o.Folder)
	if err != nil {
		return nil, err
	}
	if len(ls.logs) == 0 && len(ls.findings) == 0 {
		return nil, ErrNoLogs
	}
	r := newReader(o)
	files := make([]*Log, len(ls.logs))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 16) { // each has a buffer, and the disk sets the pace beyond that
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(files)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				files[i] = r.read(ls.logs[i], ls.seals[ls.logs[i]])
			}
		})
	}
	workers.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return crossCheck(o, files, ls.findings), nil
}

// crossCheck holds the logs against each other, and collects the findings.
func crossCheck(o Options, files []*Log, findings []Finding) *Audit {
	a := &Audit{options: o, files: files, index: newIndex(files), findings: append([]Finding{}, findings...)}
	for _, l := range files {
		if a.index[l.ID] == l {
			a.logs = append(a.logs, l)
		}
	}
	slices.SortFunc(a.logs, func(x, y *Log) int { return cmp.Or(x.Start.Compare(y.Start), cmp.Compare(x.ID, y.ID)) })
	a.index.checkLinks(a.logs)
	for _, l := range files {
		a.findings = append(a.findings, l.findings...)
	}
	slices.SortStableFunc(a.findings, func(x, y Finding) int { return cmp.Compare(x.Path, y.Path) })
	return a
}

// reader holds what the checks of all logs share.
type reader struct {
	options Options
	keys    seal.Keyring
	roster  roster
	events  sessionlog.Names
}

func newReader(o Options) reader {
	return reader{o, seal.NewKeyring(o.Signers), newRoster(o.Signers), foldedEvents(o.Commit != "")}
}

// read checks and folds one log in a single pass, so that what is reported is what was verified.
func (r reader) read(path string, seals []string) *Log {
	f := newFold(path, r.options)
	l := f.log
	named := l.ID
	checked := r.keys.Inspect(path, seals, r.events, f.add)
	f.finish()
	l.Status = checked.Status
	l.Key = checked.Key
	l.events = checked.Events
	if l.isIntact() {
		l.ends = append(l.ends, checked.Head.Hash())
	}
	if checked.Status != seal.Sealed {
		kind, detail := describe(checked)
		l.find(kind, l.ID, detail)
	}
	if id, _, _ := strings.Cut(named, "."); named != l.ID && isID(id) && !strings.HasPrefix(l.ID, id) {
		l.find(Missing, named, "the file holds the log of "+l.ID+", in place of the one that its name says")
	}
	r.roster.attribute(l, checked.Seals)
	return l
}

func isID(name string) bool {
	_, err := ulid.ParseStrict(name)
	return err == nil
}

// describe says why a log is not sealed by a trusted key.
func describe(checked seal.Report) (Kind, string) {
	_, failed := errors.AsType[*fs.PathError](checked.Err)
	switch {
	case failed || errors.Is(checked.Err, text.ErrNotRegular):
		return Unreadable, causeOf(checked.Err)
	case checked.Short:
		return Shortened, checked.Detail
	case checked.Status == seal.Broken:
		return Broken, clip(checked.Detail)
	case checked.Status == seal.UnknownKey:
		return UnknownKey, checked.Detail
	}
	return Unsealed, fmt.Sprint(checked.Detail, ", so it proves nothing: it is running, was killed, or was changed")
}
