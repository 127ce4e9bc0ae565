package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"chock/internal/checkout"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// RefsFile, beside the log, has a line for each workspace with the branches and tags that it began with.
// A replay needs them, because the project's own have moved since.
const RefsFile = "refs"

type startingRefs struct {
	Base string           `json:"base"`
	Refs checkout.RefList `json:"refs"`
}

// RecordRefs stores the refs of a workspace that has just been filled.
func RecordRefs(ref sessionlog.Ref, ws *workspace.Workspace) error {
	if ws.Git() == nil {
		return nil
	}
	f, err := os.OpenFile(ref.Attachment(RefsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(startingRefs{ws.Base, ws.Git().Mirror.Copied()}), f.Close())
}

// RecordedRefs returns the refs of the session's first workspace that began at a commit. The list is empty, and never
// nil, if none were recorded.
func RecordedRefs(ref sessionlog.Ref, base string) checkout.RefList {
	data, _ := os.ReadFile(ref.Attachment(RefsFile)) // a session need not have the file
	for line := range bytes.Lines(data) {
		var start startingRefs
		if json.Unmarshal(line, &start) == nil && start.Base == base && start.Refs != nil {
			return start.Refs
		}
	}
	return checkout.RefList{}
}
