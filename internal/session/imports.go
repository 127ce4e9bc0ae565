package session

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"chock/internal/agent/prompt"
	"chock/internal/agent/transcript"
	"chock/internal/base/exit"
	"chock/internal/base/fsutil"
	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/session/history"
	"chock/internal/sessionlog"
)

// importer puts another agent's transcript into the context.
type importer struct {
	s *Session
	// turns holds a transcript's turns until their event is folded.
	turns []chat.Message
	// err says why the turns are not in the context.
	err error
}

// read stores a copy of the transcript, and returns the events that stand for it.
func (im *importer) read() ([]sessionlog.Body, error) {
	if im.s.Import == "" {
		return nil, nil
	}
	data, err := text.ReadFile(im.s.Import, transcript.MaxSize)
	var t transcript.Transcript
	if err == nil {
		t, err = transcript.Parse(data)
	}
	if err != nil {
		return nil, exit.Misusef("%s cannot be imported: %w", im.s.Import, err)
	}
	im.turns = t.Messages
	if t.LeftOut > 0 {
		messages := fmt.Sprint(t.LeftOut, " messages are")
		if t.LeftOut == 1 {
			messages = "message is"
		}
		im.s.Screen.Warn(fmt.Sprintf("the transcript is too long for any model, so its oldest %s left out", messages))
	}
	source, _ := filepath.Abs(im.s.Import)
	im.s.Screen.Info(fmt.Sprintf("imported %s from %s", text.Count(len(t.Messages), "message"), t.From))
	return []sessionlog.Body{
		sessionlog.SessionImported{
			From:        t.From,
			SourcePath:  text.Valid(source),
			ContentHash: fmt.Sprintf("%x", sha256.Sum256(data)),
			ImportedMS:  time.Now().UnixMilli(),
			Messages:    len(t.Messages),
		},
		prompt.Notice("imported", "The turns above were imported from another agent. "+
			"You do not have its tools, and your copy may lack the changes that it made: "+
			"look before you rely on them."),
	}, fsutil.WritePrivate(im.s.Attachment(history.ImportFile), string(data))
}

// fold puts the stored copy's turns in the context, if it is the one that was imported.
func (im *importer) fold(e sessionlog.SessionImported) error {
	if im.turns != nil {
		im.s.state.Import(im.turns)
		im.turns = nil
		return nil
	}
	path := im.s.Attachment(history.ImportFile)
	data, err := text.ReadFile(path, transcript.MaxSize)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(data)) != e.ContentHash {
		err = errors.New("it does not match the log's content_hash")
	}
	if err != nil {
		return fmt.Errorf("the imported transcript %s cannot be used: %w; "+
			"put a copy of %s there, or start a new session", path, err, e.SourcePath)
	}
	t, err := transcript.Parse(data)
	im.s.state.Import(t.Messages)
	return err
}
