package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"chock/internal/base/text"
)

// Error is a failure as the server reported it.
type Error struct {
	// Status is 0 for an error inside a stream, unless that names one.
	Status              int
	Type, Code, Message string
	// ResetsAt is the Unix time at which a usage limit ends, or 0.
	ResetsAt int64
}

func (e *Error) Error() string {
	message := cmp.Or(e.Message, http.StatusText(e.Status), "no explanation")
	label := cmp.Or(e.Code, e.Type)
	if e.Status != 0 {
		label = strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, label))
	}
	if label == "" {
		return message
	}
	return label + ": " + message
}

// ParseError reads an error body in any of the shapes that servers use.
func ParseError(status int, body []byte) *Error {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 { // Gemini
		body = list[0]
	}
	var fields struct {
		Error, Type, Code, Message, Detail json.RawMessage
		Metadata                           json.RawMessage
		ResetsAt                           json.RawMessage `json:"resets_at"`
	}
	if json.Unmarshal(body, &fields) != nil {
		return &Error{Status: status, Message: oneLine(string(body))}
	}
	if bytes.HasPrefix(fields.Error, []byte("{")) {
		return ParseError(status, fields.Error)
	}
	e := &Error{Status: status, Type: oneLine(String(fields.Type)), Code: oneLine(String(fields.Code))}
	e.Message = oneLine(cmp.Or(String(fields.Message), String(fields.Error), String(fields.Detail)))
	e.ResetsAt, _ = strconv.ParseInt(string(fields.ResetsAt), 10, 64)
	if n, err := strconv.Atoi(e.Code); err == nil && n >= 400 && n < 600 {
		e.Status = cmp.Or(status, n)
		e.Code = ""
	}
	var wrapped struct{ Raw json.RawMessage }
	if json.Unmarshal(fields.Metadata, &wrapped) == nil && String(wrapped.Raw) != "" {
		return unwrap(e, []byte(String(wrapped.Raw)))
	}
	return e
}

// unwrap returns the vendor's error from inside a gateway's, since the gateway's own message says only that the vendor
// failed.
func unwrap(outer *Error, raw []byte) *Error {
	inner := ParseError(0, raw)
	if inner.Message == "" {
		return outer
	}
	inner.Status = cmp.Or(inner.Status, outer.Status)
	if inner.Status >= 500 && inner.Type == "invalid_request_error" {
		inner.Status = http.StatusBadRequest
	}
	return inner
}

func oneLine(s string) string { return text.Valid(strings.Join(strings.Fields(s), " ")) }
