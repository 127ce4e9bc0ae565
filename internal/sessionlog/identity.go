package sessionlog

// Identity says who began a run, where, and on what. It is the log's own claim: only a seal shows whose log it is.
type Identity struct {
	Person
	// Host is the machine that ran the session, if the person sat at another.
	Host string `json:"host,omitempty"`
	// Version is Chock's.
	Version string `json:"version"`
	// Remote is the address of the repository's origin, without credentials. Commit is where the work started.
	Remote string `json:"remote,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Providers are the addresses of another agent's providers. That of Chock's own agent is in model.setup.
	Providers []string `json:"providers,omitempty"`
}

// Person is somebody at a machine.
type Person struct {
	Login string `json:"login"`
	// Email is the one that the person's git uses, and is empty if they have set none.
	Email   string `json:"email,omitempty"`
	Machine string `json:"machine"`
}

func (Identity) Event() string { return "session.identity" }

func init() { register[Identity]() }
