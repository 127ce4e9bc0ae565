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
	"chock/internal/session/history"
	"chock/internal/sessionlog"
)

// readImport stores a copy of the transcript, and returns the events that stand for it.
func (s *Session) readImport() ([]sessionlog.Body, error) {
	if s.Import == "" {
		return nil, nil
	}
	data, err := text.ReadFile(s.Import, transcript.MaxSize)
	var t transcript.Transcript
	if err == nil {
		t, err = transcript.Parse(data)
	}
	if err != nil {
		return nil, exit.Misusef("%s cannot be imported: %w", s.Import, err)
	}
	s.imported = t.Messages
	if t.LeftOut > 0 {
		messages := fmt.Sprint(t.LeftOut, " messages are")
		if t.LeftOut == 1 {
			messages = "message is"
		}
		s.Screen.Warn(fmt.Sprintf("the transcript is too long for any model, so its oldest %s left out", messages))
	}
	source, _ := filepath.Abs(s.Import)
	s.Screen.Info(fmt.Sprintf("imported %s from %s", text.Count(len(t.Messages), "message"), t.From))
	return []sessionlog.Body{
		sessionlog.SessionImported{From: t.From, SourcePath: text.Valid(source), ContentHash: fmt.Sprintf("%x", sha256.Sum256(data)), ImportedMS: time.Now().UnixMilli(), Messages: len(t.Messages)},
		prompt.Notice("imported", "The turns above were imported from another agent. You do not have its tools, and your copy may lack the changes that it made: look before you rely on them."),
	}, fsutil.WritePrivate(s.Attachment(history.ImportFile), string(data))
}

// foldImport puts the stored copy's turns in the context, if it is the one that was imported.
func (s *Session) foldImport(e sessionlog.SessionImported) error {
	if s.imported != nil {
		s.state.Import(s.imported)
		s.imported = nil
		return nil
	}
	path := s.Attachment(history.ImportFile)
	data, err := text.ReadFile(path, transcript.MaxSize)
	if err == nil && fmt.Sprintf("%x", sha256.Sum256(data)) != e.ContentHash {
		err = errors.New("it does not match the log's content_hash")
	}
	if err != nil {
		return fmt.Errorf("the imported transcript %s cannot be used: %w; put a copy of %s there, or start a new session", path, err, e.SourcePath)
	}
	t, err := transcript.Parse(data)
	s.state.Import(t.Messages)
	return err
}
