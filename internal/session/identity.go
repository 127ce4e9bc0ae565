package session

import (
	"chock/internal/checkout"
	"chock/internal/provider"
	"chock/internal/sessionlog"
)

// identityEvent says who begins the run. It uses the git settings that were read for the sandbox.
func (s *Session) identityEvent() sessionlog.Identity {
	identity := checkout.Settings(s.env.GitSettings()).RunIdentity(s.ws.Base)
	if s.Away != nil {
		identity.Host = identity.Machine
		identity.Person = s.Away.Identity().Person
		identity.Remote = s.Away.Identity().Remote
	}
	if s.Program != nil && s.Program.Guest != nil {
		for _, route := range s.Program.Guest.Routes {
			for _, server := range route.Servers {
				identity.Providers = append(identity.Providers, provider.LoggedAddress(server.String()))
			}
		}
	}
	return identity
}
