// Package protocol defines what a client and a session say to each other.
//
// A client is the full screen, an editor, the web page or `chock attach`. It sends [Input] and [Reply] values,
// and it receives [Update] or [State] values. All of them are plain data, with no functions or open files inside,
// so they mean the same within one process and across a socket. A client imports this package and never
// package session, which is why every client builds on systems where the sandbox does not.
//
// A client reaches a session in one of two ways:
//
//   - It starts the session with [Project.Open], and gets a [Conn]. It then receives every update as it happens.
//   - It joins a session that runs elsewhere with [Directory.Join], and gets a [Remote]. It reads the events from
//     the log at its own pace, so a slow client cannot slow the session.
//
// Either way, [ParseInput] turns what the user typed into an input, so /apply means the same in every client.
package protocol
