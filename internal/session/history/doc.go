// Package history answers questions about a session from its log, without running it.
//
// A [Record] is a fold of the events: which workspace is open, what was applied, and which subagents have ended. A
// running session keeps one up to date, and other commands build one with [Read]. The package also stores the recorded
// files beside the log, and opens a [Visit] to a workspace that a session has kept.
package history
