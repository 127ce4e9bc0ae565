// Package workbench gives a ticket the two checkouts and the sandboxes that its sessions and tests run in.
//
// The agent's checkout lasts from one session to the next. The pristine checkout is for the rubric, the hooks and
// read-only agents, and nothing that the agent did reaches it except through a commit. That separation is why a
// passing rubric says something about the commit itself.
package workbench
