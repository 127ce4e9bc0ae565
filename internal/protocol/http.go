package protocol

import (
	"encoding/json"
	"io"
	"net/http"

	"chock/internal/base/text"
)

// Handle serves a request whose body is a T in JSON, for a session's socket and for the page alike.
// The answer is plain text. An error is answered with its message and the status 409.
func Handle[T any](serve func(*http.Request, T) (string, error)) http.HandlerFunc {
	return handle("text/plain; charset=utf-8", serve)
}

// HandleJSON is Handle for an answer in JSON. An error is still answered in plain text.
func HandleJSON[In, Out any](serve func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return handle("application/json", func(r *http.Request, body In) (string, error) {
		answer, err := serve(r, body)
		if err != nil {
			return "", err
		}
		data, err := json.Marshal(answer)
		return string(data) + "\n", err
	})
}

func handle[T any](contentType string, serve func(*http.Request, T) (string, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body T
		data, err := text.ReadAll(r.Body, "the request", 8*MaxMessage)
		if err == nil && len(data) > 0 {
			err = json.Unmarshal(data, &body)
		}
		if err != nil {
			http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		answer, err := serve(r, body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, answer) // a client may hang up
	}
}
