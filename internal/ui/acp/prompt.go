package acp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"chock/internal/chat"
	"chock/internal/protocol"

	sdk "github.com/coder/acp-go-sdk"
)

// parsePrompt reads an editor's prompt as a message or a command.
func parsePrompt(blocks []sdk.ContentBlock, takesImages bool) (none protocol.Input, _ error) {
	var typed strings.Builder
	var images []chat.Image
	var attachments []protocol.Attachment
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			typed.WriteString(b.Text.Text)
		case b.ResourceLink != nil:
			typed.WriteString(" @" + pathOf(b.ResourceLink.Uri) + " ")
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			typed.WriteString(" @" + pathOf(r.Uri) + " ")
			attachments = append(attachments, protocol.Attachment{Path: pathOf(r.Uri), Text: r.Text})
		case b.Image != nil && takesImages:
			data, err := base64.StdEncoding.DecodeString(b.Image.Data)
			if err != nil {
				return none, fmt.Errorf("an image is not in base64: %w", err)
			}
			image, err := chat.NewImage("the image", data)
			if err != nil {
				return none, err
			}
			images = append(images, *image)
		case b.Image != nil:
			return none, errors.New("the model is not known to take images; " +
				"give it .images = true under .models in config.zon")
		default:
			return none, errors.New("a prompt may hold only text, images, links and text files")
		}
	}
	message := protocol.Message{Text: strings.TrimSpace(typed.String())}
	if err := message.Check(); err != nil {
		return none, err
	}
	input, err := protocol.ParseInput(message.Text)
	input.Images = images
	input.Attachments = attachments
	input.Offer = true
	return input, err
}

func pathOf(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return uri
}

func (t *thread) advertise() {
	var commands []sdk.AvailableCommand
	for _, c := range protocol.Commands {
		command := sdk.AvailableCommand{Name: strings.TrimPrefix(string(c.Kind), "/"), Description: c.Summary}
		if c.Args != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Args}}
		}
		commands = append(commands, command)
	}
	t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
}
