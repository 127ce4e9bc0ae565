package mcp

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"chock/internal/base/text"
)

// messages passes on those lines of a server's stdout that are JSON-RPC messages.
// Servers do print banners and JSON logs there, and one such line would end the connection.
type messages struct {
	to   io.Writer
	link *connection
	// line holds the part of the current line that has arrived. It is unused while skipping a line that cannot be a
	// message.
	line     []byte
	skipping bool
}

func (m *messages) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if err := m.add(piece); err != nil {
			return 0, err
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			continue
		}
		if err := m.endLine(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (m *messages) add(piece []byte) error {
	if len(m.line) == 0 && !m.skipping {
		piece = bytes.TrimLeft(piece, " \t"+text.BOM)
		m.skipping = len(piece) > 0 && piece[0] != '{'
	}
	if m.skipping {
		return nil
	}
	if len(m.line)+len(piece) > MaxMessage {
		m.link.flooded.Store(true)
		m.link.cut()
		return errFlooded
	}
	m.line = append(m.line, piece...)
	return nil
}

func (m *messages) endLine() error {
	line := bytes.TrimSpace(m.line)
	m.line = nil
	m.skipping = false
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil || !json.Valid(line) {
		return nil //nolint:nilerr // the line is not for the client
	}
	if _, isResponse := message.(*jsonrpc.Response); isResponse {
		m.link.answered.Store(true)
	}
	_, err = m.to.Write(append(line, '\n'))
	return err
}
