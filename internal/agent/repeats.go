package agent

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"chock/internal/agent/prompt"
	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// stuckAt is how many turns may give one call the same result, with nothing new between them.
const stuckAt = 5

// repeats notices a call that was made before and gave the same result.
type repeats struct {
	seen map[[sha256.Size]byte]*repeatedCall
	// novelties counts calls or results never seen before, and writes counts changed files.
	novelties, writes int

	// news is for the agent, about the last turn.
	news []sessionlog.Notice
	// stuck names the tool whose call has come round too often.
	stuck string
}

type repeatedCall struct {
	turn, novelties, writes int
	streak                  int
	told                    bool
}

func (r *repeats) add(call chat.Call, result sessionlog.ToolResult, turn int) {
	var args bytes.Buffer
	if json.Compact(&args, []byte(call.Args)) != nil {
		args.WriteString(call.Args)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", call.Name, &args, result.Text))
	if r.seen == nil {
		r.seen = map[[sha256.Size]byte]*repeatedCall{}
	}
	s := r.seen[key]
	switch {
	case s == nil:
		s = &repeatedCall{}
		r.seen[key] = s
		r.stuck = ""
		r.novelties++
		if result.File != nil && result.File.Written {
			r.writes++
		}
	case s.turn == turn:
		return // the agent has had no chance to learn of it
	default:
		r.again(s, call, result)
	}
	if s.novelties != r.novelties {
		s.streak = 0
	}
	s.turn = turn
	s.novelties = r.novelties
	s.writes = r.writes
	s.streak++
	if s.streak >= stuckAt {
		r.stuck = call.Name
	}
}

func (r *repeats) again(s *repeatedCall, call chat.Call, result sessionlog.ToolResult) {
	wasRead := result.File != nil && !result.File.Written
	startsStreak := s.streak == 1 && s.novelties == r.novelties
	if !startsStreak && (s.told || !wasRead && s.writes != r.writes) {
		return
	}
	s.told = true
	notice := prompt.Notice("repeat", "You already made this call ("+call.Name+"), and its result is the same. "+
		"Try something else: if it keeps repeating, the session ends.")
	if wasRead {
		notice = prompt.Notice("unchanged",
			"That file has not changed since you read it: "+result.File.Path+". You already made this call.")
	}
	r.news = append(r.news, notice)
}
