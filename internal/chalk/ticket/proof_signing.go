package ticket

import "sync"

// proofSigning signs and stores proofs in the background. Each waits for the next session to open, so that the work
// falls in the time in which that session's model answers.
type proofSigning struct {
	waiting []func()
	running sync.WaitGroup
}

func (s *proofSigning) add(sign func()) { s.waiting = append(s.waiting, sign) }

func (s *proofSigning) start() {
	waiting := s.waiting
	s.waiting = nil
	s.running.Go(func() {
		for _, sign := range waiting {
			sign()
		}
	})
}

// wait returns once every proof is stored.
func (s *proofSigning) wait() {
	s.start()
	s.running.Wait()
}
