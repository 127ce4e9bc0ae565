// Package replay rebuilds a session's files from its log.
//
// A replay runs each logged call again in a fresh workspace, and compares the files with the recorded ones. If they
// match, the log accounts for the whole change. A fork restores the files and the conversation as they were after one
// turn, as a new session.
package replay
