package acp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"chock/internal/agent/prompt"
	"chock/internal/agent/skills"
	"chock/internal/agent/tool"
	"chock/internal/base/text"
	"chock/internal/session"
	"chock/internal/session/remote"
)

// wishOf reads a prompt as a message, or as one of the commands.
func wishOf(blocks []sdk.ContentBlock, takesImages bool) (w session.Input, _ error) {
	var words, attached strings.Builder
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			words.WriteString(b.Text.Text)
		case b.ResourceLink != nil:
			words.WriteString(" @" + pathOf(b.ResourceLink.Uri) + " ")
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			words.WriteString(" @" + pathOf(r.Uri) + " ")
			attached.WriteString("\n\nThe person's editor shows this for " + text.Line(pathOf(r.Uri)) + ":\n" + prompt.Quote("attachment", r.Text))
		case b.Image != nil && takesImages:
			data, err := base64.StdEncoding.DecodeString(b.Image.Data)
			if err != nil {
				return w, fmt.Errorf("an image is not in base64: %w", err)
			}
			image, _, err := tool.Picture("the image", data)
			if err != nil {
				return w, err
			}
			w.Images = append(w.Images, *image)
		case b.Image != nil:
			return w, errors.New("the model is not known to take images; give it .images = true under .models in config.zon")
		default:
			return w, errors.New("a prompt may hold only text, images, links and text files")
		}
	}
	w.Kind, w.Text, w.Offer = session.MessageInput, strings.TrimSpace(words.String()+attached.String()), true
	if err := (remote.Typed{Text: w.Text}).Check(); err != nil {
		return w, err
	}
	if name, argument, ok := skills.Invocation(w.Text); ok {
		if i := slices.IndexFunc(session.Commands, func(c session.Command) bool { return string(c.Kind) == "/"+name }); i >= 0 {
			w.Kind = session.Commands[i].Kind
			w.Text = argument
		}
	} else if line, ok := strings.CutPrefix(w.Text, "!"); ok {
		w.Kind = session.ShellInput
		w.Text = line
	}
	return w, nil
}

func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return uri
}

func (t *thread) advertise() {
	var commands []sdk.AvailableCommand
	for _, c := range session.Commands {
		command := sdk.AvailableCommand{Name: strings.TrimPrefix(string(c.Kind), "/"), Description: c.Summary}
		if c.Args != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Args}}
		}
		commands = append(commands, command)
	}
	t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}
