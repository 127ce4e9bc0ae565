package laptop

import (
	"context"
	"errors"
	"maps"
	"slices"

	"chock/internal/config"
	"chock/internal/session/required"
	"chock/internal/sessionlog/export"
)

// The sinks that this machine's bundles and flags name are this machine's, so they get its copy of the log.

// sinks returns those that the run's bundles require, and with them those that its flags name.
func (r *Run) sinks() (required.Sinks, export.Destinations, error) {
	rec, err := readRecord(r.ref)
	if err != nil {
		return required.Sinks{}, nil, err
	}
	bundles, err := config.LoadBundles(rec.Flags.Bundles...)
	sinks := required.By(r.client.options.Dirs, bundles)
	return sinks, sinks.To.With(
		export.Destination{Kind: export.Folder, Path: rec.Flags.ExportDir},
		export.Destination{Kind: export.Syslog, Path: rec.Flags.ExportSyslog}), err
}

// ship sends the sinks all that has come home. It returns the gap of a required one, and warns of any other's.
func (r *Run) ship(ctx context.Context, warn func(string)) error {
	sinks, to, err := r.sinks()
	if err != nil || len(to) == 0 {
		return err
	}
	r.copying.Lock()
	defer r.copying.Unlock()
	f, err := readFamily(r.ref)
	if err != nil {
		return err
	}
	var gaps []error
	for _, id := range slices.Sorted(maps.Keys(f.ids)) {
		log := r.ref.Relative(id)
		if logSize(log.Path) == 0 {
			continue
		}
		copies, err := sinks.Open(ctx, log, to)
		if err != nil {
			return err
		}
		copies.Start(logSize(log.Path))
		for _, gap := range copies.Finish(ctx) {
			if errors.Is(gap, export.ErrGap) {
				gaps = append(gaps, gap)
			} else {
				warn(gap.Error())
			}
		}
	}
	return required.Refuse(errors.Join(gaps...),
		"no work is applied until it has the whole record; fix the sink, and run: chock sessions ship")
}

// hold returns nil once work may reach the checkout, as far as the required sinks go.
func (r *Run) hold(ctx context.Context) error {
	sinks, _, err := r.sinks()
	if err != nil || len(sinks.To) == 0 {
		return err
	}
	if err := r.copyRecords(ctx, false); err != nil {
		return err
	}
	if err := r.ship(ctx, func(string) {}); err != nil { // the run's end warns of a sink that is not required
		return err
	}
	return sinks.Hold(ctx, r.ref.ProjectKey(), nil)
}
