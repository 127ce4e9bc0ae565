package export

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// Kind is a kind of sink.
type Kind string

// The kinds.
const (
	// Folder mirrors a log byte for byte, and then its seals.
	Folder Kind = "folder"
	// Syslog sends each line to a unix datagram socket, as RFC 5424.
	Syslog Kind = "syslog"
)

// Destination says where a sink is.
type Destination struct {
	Kind Kind `json:"kind"`
	// Path is absolute.
	Path string `json:"path"`
	// RequiredBy names the bundle that requires the sink, if any does.
	RequiredBy string `json:"required_by,omitempty"`
}

func (d Destination) String() string {
	if d.Kind == Syslog {
		return "the syslog export to " + d.Path
	}
	return "the export to " + d.Path
}

func (d Destination) required() bool { return d.RequiredBy != "" }

func (d Destination) target() target {
	if d.Kind == Syslog {
		return &syslog{Destination: d}
	}
	return &folder{Destination: d}
}

// hash stands for the destination in a file's name.
func (d Destination) hash() string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(d.Path))) }

// Destinations is a set of sinks.
type Destinations []Destination

// With adds sinks. It skips one that has no path, or that is in the set already.
func (ds Destinations) With(more ...Destination) Destinations {
	for _, d := range more {
		if d.Path == "" {
			continue
		}
		if whole, err := filepath.Abs(d.Path); err == nil {
			d.Path = whole
		}
		if !slices.ContainsFunc(ds, func(had Destination) bool { return had.Kind == d.Kind && had.Path == d.Path }) {
			ds = append(slices.Clip(ds), d)
		}
	}
	return ds
}

func (ds Destinations) required() Destinations {
	return slices.DeleteFunc(slices.Clone(ds), func(d Destination) bool { return !d.required() })
}

// ErrGap is in every error that means that a required sink is down, or lacks part of a log.
var ErrGap = errors.New("a required audit sink lacks part of the log")

// GapError says why a sink is down, or lacks part of a log.
type GapError struct {
	Sink Destination
	// Log is the log's id, or "" if the sink was only tried.
	Log string
	Err error
}

func (g *GapError) Error() string {
	message := fmt.Sprintf("%s is down (%v)", g.Sink, g.Err)
	if g.Log != "" {
		message = fmt.Sprintf("%s has a gap: it lacks part of the log %s, or its seal (%v)", g.Sink, g.Log, g.Err)
	}
	if g.Sink.required() {
		message += ", and " + g.Sink.RequiredBy + " requires it"
	}
	return text.Line(message)
}

func (g *GapError) Unwrap() error { return g.Err }

// Is makes the gap of a required sink match ErrGap.
func (g *GapError) Is(err error) bool { return err == ErrGap && g.Sink.required() }

// receipt is a file beside a log that records what one sink has of it. After a crash it may be out of date, so some
// lines are sent twice, but none is lost.
type receipt struct {
	sent int64
	// aside is the subfolder of a mirror that has the copy, if the copy is not at the top.
	aside string
}

func (d Destination) receiptPath(logPath string) string {
	return strings.TrimSuffix(logPath, sessionlog.Ext) + "." + d.hash() + ".sent"
}

func (d Destination) readReceipt(logPath string) (r receipt) {
	data, _ := text.ReadFile(d.receiptPath(logPath), 1<<10) // without it, all is sent again
	_, _ = fmt.Sscan(string(data), &r.sent, &r.aside)
	if !filepath.IsLocal(r.aside) {
		r.aside = ""
	}
	return r
}

func (d Destination) writeReceipt(logPath string, r receipt) error {
	return fsutil.WritePrivate(d.receiptPath(logPath), strings.TrimSpace(fmt.Sprintf("%d %s", r.sent, r.aside)))
}
