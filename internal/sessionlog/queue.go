package sessionlog

import (
	"slices"

	"chock/internal/chat"
)

// MessageQueued is a message of the person's, logged when it is accepted. It reaches the agent as a UserMessage.
type MessageQueued struct {
	// Key is repeated by the event that takes the message out of the queue.
	Key    string       `json:"key"`
	Text   string       `json:"text"`
	Images []chat.Image `json:"images,omitempty"`
	// Plan is set if the message came with /plan, so plan mode begins before it.
	Plan bool `json:"plan,omitempty"`
}

// MessageWithdrawn is set if a queued message went back to the person, and is never to be delivered.
type MessageWithdrawn struct {
	Key string `json:"key"`
}

func (MessageQueued) Event() string    { return "message.queued" }
func (MessageWithdrawn) Event() string { return "message.withdrawn" }

// Queue holds the messages that were accepted and neither delivered nor withdrawn, oldest first.
type Queue []MessageQueued

// Fold takes in one event.
func (q *Queue) Fold(e Event) {
	switch b := e.Body.(type) {
	case MessageQueued:
		*q = append(*q, b)
	case MessageWithdrawn:
		q.remove(b.Key)
	case UserMessage:
		q.remove(b.Queued)
	}
}

func (q *Queue) remove(key string) {
	*q = slices.DeleteFunc(*q, func(m MessageQueued) bool { return m.Key == key })
}
