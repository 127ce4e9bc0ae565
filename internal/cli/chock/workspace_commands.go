package chock

// workspaceCommands are the commands under `chock workspace`.
type workspaceCommands struct{ *app }

func (a *app) forWorkspaces() workspaceCommands { return workspaceCommands{a} }
