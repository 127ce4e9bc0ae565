package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"chock/internal/agent/prompt"
	"chock/internal/agent/tool"
	"chock/internal/agent/transcript"
	"chock/internal/base/exit"
	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// Fork starts a session with the conversation and the files as they were when a turn had ended. It runs nothing.
func (p *Recording) Fork(ctx context.Context, turn int) (ref sessionlog.Ref, err error) {
	end, err := p.endOf(turn)
	if err != nil {
		return ref, exit.Misuse{Err: err}
	}
	open, trees, err := p.filesAt(end)
	if err != nil {
		return ref, exit.Misusef("session %s cannot be forked at turn %d: %w", p.Ref.ID, turn, err)
	}
	ref = history.NewRef(p.Dirs, p.Project)
	env, err := p.rebuild(ctx, ref.ID, open)
	if err != nil {
		return ref, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, discard(env))
			for _, path := range append(history.Attachments(ref), ref.Path) {
				_ = os.Remove(path) // the log may not have been made
			}
			return
		}
		env.Close()
		env.Workspace.Unlock()
	}()
	if err := history.RecordRefs(ref, env.Workspace); err != nil {
		return ref, err
	}
	open.Path = text.Valid(env.Workspace.Files())
	events := append(copyConversation(p.events[:end],
		sessionlog.SessionStart{Format: sessionlog.Format, Session: ref.ID, Project: text.Valid(p.Project.Root)},
		sessionlog.SessionForked{From: p.Ref.ID, Turn: turn}), open)
	for _, e := range slices.Backward(p.events) { // the fork's first run keeps its denials and bundles from this
		if conf, ok := e.Body.(sessionlog.SessionConfig); ok {
			events = slices.Insert(events, len(events)-1, sessionlog.Body(conf))
			break
		}
	}
	gitSettings, _ := p.Project.Settings() // the workspace was just made with them
	events = append(events, gitSettings.RunIdentity(open.Base))
	if len(trees) > 0 {
		state := history.StateOf(trees[len(trees)-1])
		first := sessionlog.WorkspaceTree{Restored: true}
		if err := history.Unpack(ctx, env.Workspace, p.Ref, trees...); err != nil {
			return ref, err
		}
		if err := history.UnpackLFS(ctx, env.Workspace, p.Ref); err != nil {
			return ref, err
		}
		if err := env.Workspace.Git().Trees.Restore(ctx, state); err != nil {
			return ref, err
		}
		if err := history.RecordTree(ctx, env.Workspace, env.Workspace.Git().Trees, ref, state,
			history.StateOf(sessionlog.WorkspaceTree{}), &first); err != nil {
			return ref, err
		}
		events = append(events, first)
	}
	return ref, p.write(ref, append(events,
		prompt.Notice("forked", "You go on in a new copy of the project, with the commit and the files that you had. "+
			"Nothing is staged, and your stashes, the other branches that you made, "+
			"background commands and the files that git ignores are gone.")))
}

// write stores a fork's log, ended and sealed.
func (p *Recording) write(ref sessionlog.Ref, events []sessionlog.Body) error {
	end := sessionlog.SessionEnd{Reason: sessionlog.Forked}
	for _, e := range events {
		switch b := e.(type) {
		case sessionlog.SessionImported:
			data, err := text.ReadFile(p.Ref.Attachment(history.ImportFile), transcript.MaxSize)
			if err == nil {
				err = fsutil.WritePrivate(ref.Attachment(history.ImportFile), string(data))
			}
			if err != nil {
				return fmt.Errorf("the imported transcript cannot be copied: %w", err)
			}
		case sessionlog.UserMessage:
			end.Title = cmp.Or(end.Title, sessionlog.Title(b.Text))
		case sessionlog.SessionTitle:
			end.Title = b.Title
		}
	}
	log, err := sessionlog.Create(ref.Path, func(sessionlog.Event) {}, append(events, end)...)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = seal.Sign(ref.Path, log.Chain().Head, p.Dirs.SealKey())
	return err
}

// endOf counts the events up to a turn's last. A turn is a reply, and the results of its calls.
func (p *Recording) endOf(turn int) (end int, _ error) {
	turns := 0
	for i, e := range p.events {
		switch e.Body.(type) {
		case sessionlog.AssistantMessage:
			turns++
			if turns == turn {
				end = i + 1
			}
		case sessionlog.ToolResult:
			if turns == turn {
				end = i + 1
			}
		}
	}
	if turn < 1 || turn > turns {
		return 0, fmt.Errorf("session %s has %s, so there is no turn %d; `chock sessions show %[1]s` numbers them",
			p.Ref.ID, text.Count(turns, "turn"), turn)
	}
	return end, nil
}

// filesAt returns the workspace in use after so many events, and its trees up to then.
func (p *Recording) filesAt(end int) (open sessionlog.WorkspaceOpen, trees []sessionlog.WorkspaceTree, _ error) {
	opened := false
	changing := ""
	late := -1
	for i, e := range p.events[:end] {
		switch b := e.Body.(type) {
		case sessionlog.WorkspaceOpen:
			open = b
			opened = true
			trees = nil
			late = -1
		case sessionlog.WorkspaceTree:
			trees = append(trees, b)
		case sessionlog.SessionConfig:
			changing = ""
			late = -1 // a run looks at the files as it starts
		case sessionlog.ToolCall:
			if tool.Changes(b.Name) {
				changing = b.CallID
				late = i
			}
		case sessionlog.ToolResult:
			if b.CallID == changing {
				late = i
			}
		}
	}
	if !opened {
		return open, nil, errors.New("that turn was copied from an earlier session; fork that session instead")
	}
	// The last call's tree is logged after its turn.
	if late >= 0 {
		switch last, did := treeAfter(p.events[late+1:], changing, sessionlog.WorkspaceTree{}); {
		case did == changed && !slices.Contains(trees, last):
			trees = append(trees, last)
		case did == cutShort:
			return open, nil, errors.New("its files are not recorded, as the run is still going or was stopped; " +
				"choose an earlier turn")
		case len(trees) == 0:
			return open, nil, errors.New("this session did not record its files")
		}
	}
	if n := len(trees); n > 0 && trees[n-1].Error != "" {
		return open, nil, fmt.Errorf("its files were not recorded (%s); choose another turn", trees[n-1].Error)
	}
	return open, trees, nil
}

// copyConversation adds to a new log what the agent knew and promised. Costs and grants stay behind.
func copyConversation(events []sessionlog.Event, copies ...sessionlog.Body) []sessionlog.Body {
	// A compaction names an event by its number, which is now another.
	numbers := make([]int64, len(events)+1)
	for i, e := range events {
		numbers[i] = int64(len(copies))
		switch b := e.Body.(type) {
		case sessionlog.Compaction:
			if b.KeepFrom > 0 {
				b.KeepFrom = numbers[min(b.KeepFrom, int64(i))]
			}
			copies = append(copies, b)
		case sessionlog.SessionImported, sessionlog.ModelSetup, sessionlog.UserMessage, sessionlog.Notice,
			sessionlog.AssistantMessage, sessionlog.ToolCall,
			sessionlog.ToolResult, sessionlog.ReasoningDropped, sessionlog.ImagesDropped, sessionlog.PlanUpdate,
			sessionlog.SessionTitle, sessionlog.Promise, sessionlog.ToolProvided,
			sessionlog.SessionUndo, sessionlog.ContextClear, sessionlog.PlanMode, sessionlog.CheckConfig:
			copies = append(copies, b)
		}
	}
	return copies
}
