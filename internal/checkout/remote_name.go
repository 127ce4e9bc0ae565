package checkout

// Describe returns the remote that a name or an address stands for, in a form that holds no credential.
func (s Settings) Describe(remote string) Remote {
	for _, known := range s.Remotes() {
		if known.Name == remote {
			return known
		}
	}
	address := withoutLogin(remote)
	return Remote{address, address}
}
