package keeper

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/session/link"
	"chock/internal/sessionlog"
)

// copyRecords sends what the laptop lacks of the session's files. Each of them only ever grows.
func (k *keeper) copyRecords(s *link.Stream, request link.RecordsRequest) (link.None, error) {
	root, err := k.findLog()
	if err != nil { // a run that never began has left nothing
		return link.None{}, s.Send(link.RecordName(""))
	}
	dir := filepath.Dir(root.Path)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return link.None{}, err
	}
	family := map[string]bool{root.ID: true}
	// A parent's id sorts before its children's, so the laptop has its log by the time that theirs come.
	for _, entry := range entries {
		id, isLog := strings.CutSuffix(entry.Name(), sessionlog.Ext)
		if !isLog || id < root.ID {
			continue
		}
		if start, _ := root.Relative(id).Started(); id == root.ID || family[start.Parent] {
			family[id] = true
			err = errors.Join(err, sendFile(s, dir, entry.Name(), request.Has[entry.Name()], copyLines))
		}
	}
	for _, entry := range entries {
		id, kind, _ := strings.Cut(entry.Name(), ".")
		if request.All && family[id] && link.IsAttachment(kind) {
			err = errors.Join(err, sendFile(s, dir, entry.Name(), request.Has[entry.Name()], io.Copy))
		}
	}
	if err != nil {
		return link.None{}, err
	}
	return link.None{}, s.Send(link.RecordName(""))
}

func sendFile(s *link.Stream, dir, name string, from int64, send func(io.Writer, io.Reader) (int64, error)) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() <= from {
		return err
	}
	if err := s.Send(link.RecordName(name)); err != nil {
		return err
	}
	out := bufio.NewWriterSize(s, 64<<10)
	if _, err := send(out, io.NewSectionReader(file, from, info.Size()-from)); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return s.CloseWrite()
}

// copyLines leaves out half a line at the end, which may yet be finished or repaired.
func copyLines(to io.Writer, from io.Reader) (written int64, _ error) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return written, nil
		}
		if err == nil {
			_, err = to.Write(line)
		}
		if err != nil {
			return written, err
		}
		written += int64(len(line))
	}
}
