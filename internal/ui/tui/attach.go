package tui

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/protocol"
)

// locate reads a name as the person's shell would, and else from the project's root.
func (m *model) locate(name string) string {
	if _, err := os.Stat(name); err == nil {
		return name
	}
	return text.Resolve(m.root, name)
}

// isImageFile reports whether an @ path names one of the person's images. Only the session reads the file,
// because the session knows what may be attached.
func (m *model) isImageFile(name string) bool {
	if !chat.IsImageName(name) {
		return false
	}
	_, err := os.Stat(m.locate(name))
	return err == nil
}

// typedMentions returns the paths in the input that the person named, as opposed to a text that they pasted.
func (m *model) typedMentions() []string {
	return slices.DeleteFunc(protocol.Mentions(m.input.Value()), func(name string) bool {
		return slices.Contains(m.pastedMentions, name)
	})
}

// paste takes text, or the image whose path a terminal gives for a file that is dropped on it.
func (m *model) paste(message string) {
	name := strings.ReplaceAll(strings.Trim(strings.TrimSpace(message), `'"`), `\ `, " ")
	if u, err := url.Parse(name); err == nil && u.Scheme == "file" {
		name = u.Path
	}
	if len(message) > protocol.MaxMessage {
		m.addNotice(failure, fmt.Sprintf("the paste is %s, and a message is at most %s; "+
			"save it as a file, and name that", text.Size(int64(len(message))), text.Size(protocol.MaxMessage)))
		return
	}
	if chat.IsImageName(name) && strings.Contains(name, "/") {
		if image, err := chat.ReadImage(m.locate(name)); err == nil {
			m.input.insertImage(image, filepath.Base(name))
			return
		} else if !errors.Is(err, fs.ErrNotExist) {
			m.addNotice(warning, "it is pasted as text: "+err.Error())
		}
	}
	m.pastedMentions = append(m.pastedMentions, protocol.Mentions(message)...)
	m.input.insert(message, 8)
}

// pasteImage asks the desktop, since a terminal passes on only text.
func (m *model) pasteImage() {
	go func() {
		image, err := clipboardImage(m.ctx)
		m.bridge.post(func(m *model) {
			if err != nil {
				m.addNotice(warning, err.Error())
			} else {
				m.input.insertImage(image, "clipboard")
			}
		})
	}()
}

func clipboardImage(ctx context.Context) (*chat.Image, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, argv := range [][]string{
		{"wl-paste", "--type", "image/png"},
		{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"},
	} {
		if data, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output(); err == nil && len(data) > 0 {
			return chat.NewImage("the clipboard's content", data)
		}
	}
	return nil, errors.New("no image came from the clipboard, which takes wl-paste or xclip; " +
		"paste text with your terminal's own key")
}
