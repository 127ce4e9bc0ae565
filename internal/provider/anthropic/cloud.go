package anthropic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/eventstream"

	"chock/internal/chat"
	"chock/internal/provider/wire"
)

// Routed is a request as a cloud wants it.
type Routed struct {
	// Path is below the base URL, and is escaped.
	Path string
	Body []byte
}

// ForVertex moves the model into the path and the version into the body.
func ForVertex(body []byte, project, region string) (Routed, error) {
	fields, model, streams, err := split(body)
	if err != nil {
		return Routed{}, err
	}
	method := "rawPredict"
	if streams {
		method = "streamRawPredict"
	}
	fields["anthropic_version"] = wire.Marshal("vertex-2023-10-16")
	path := "/v1/projects/" + url.PathEscape(project) + "/locations/" + region + "/publishers/anthropic/models/" +
		url.PathEscape(model)
	return Routed{path + ":" + method, join(fields)}, nil
}

// ForBedrock makes a call of InvokeModel, which takes the betas from the body and not from their header.
func ForBedrock(body []byte, header http.Header, spell func(model string) string) (Routed, error) {
	fields, model, streams, err := split(body)
	if err != nil {
		return Routed{}, err
	}
	method := "invoke"
	if streams {
		method = "invoke-with-response-stream"
	}
	delete(fields, "stream")
	fields["anthropic_version"] = wire.Marshal("bedrock-2023-05-31")
	if betas := strings.Fields(strings.ReplaceAll(strings.Join(header.Values(BetaHeader), ","), ",",
		" ")); len(betas) > 0 {
		fields["anthropic_beta"] = wire.Marshal(betas)
		header.Del(BetaHeader)
	}
	return Routed{"/model/" + url.QueryEscape(spell(model)) + "/" + method, join(fields)}, nil
}

// split takes the model out of a request's fields.
func split(body []byte) (fields chat.Fields, model string, streams bool, err error) {
	if err := json.Unmarshal(body, &fields); err != nil || fields["messages"] == nil {
		return nil, "", false, cmp.Or(err, errors.New("the request has no messages"))
	}
	model = wire.String(fields["model"])
	delete(fields, "model")
	return fields, model, string(fields["stream"]) == "true", nil
}

// join keeps the conversation last, so that each body repeats the one before.
func join(fields chat.Fields) []byte {
	messages := fields["messages"]
	delete(fields, "messages")
	return wire.With(wire.Marshal(fields), "messages", string(messages))
}

// BedrockStream is the content type of InvokeModel's binary frames.
const BedrockStream = "application/vnd.amazon.eventstream"

// FromBedrock turns those frames into the server-sent events that they wrap.
func FromBedrock(frames io.Reader) io.Reader {
	return &frameReader{frames: frames, decoder: eventstream.NewDecoder()}
}

type frameReader struct {
	frames  io.Reader
	decoder *eventstream.Decoder
	events  bytes.Buffer
}

func (r *frameReader) Read(p []byte) (int, error) {
	for r.events.Len() == 0 {
		frame, err := r.decoder.Decode(r.frames, nil)
		if err != nil {
			return 0, err
		}
		if err := r.add(frame); err != nil {
			return 0, err
		}
	}
	return r.events.Read(p)
}

func (r *frameReader) add(frame eventstream.Message) error {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	var payload struct {
		Bytes   []byte
		Message string
	}
	err := json.Unmarshal(frame.Payload, &payload)
	switch {
	case header(":message-type") != "event":
		inner := wire.Strings("type", cmp.Or(header(":exception-type"), header(":error-code")), "message",
			cmp.Or(payload.Message, header(":error-message")))
		payload.Bytes = wire.With(wire.Strings("type", "error"), "error", string(inner))
	case err != nil || payload.Bytes == nil:
		return err
	}
	var event struct{ Type string }
	if err := json.Unmarshal(payload.Bytes, &event); err != nil {
		return err
	}
	r.events.WriteString("event: " + event.Type + "\ndata: ")
	err = json.Compact(&r.events, payload.Bytes)
	r.events.WriteString("\n\n")
	return err
}
