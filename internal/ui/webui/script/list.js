// The list of sessions. The header shows the same row, in the server's words, so the two cannot disagree.

const rows = new Map();
// In these states nothing has gone wrong with the session, and its work waits for the person.
const heldStates = ["not_applied", "check_failed", "uncommitted", "refused"];

const titleOf = (row) => oneLine(row.title || "No message yet");
const costOf = (row) => row.cost_text + (row.subagents_cost_text ? `, subagents ${row.subagents_cost_text}` : "");

function toneOf(row) {
  if (offline && row.state === "running") return "";
  if (row.waits) return row.waits === "answer" ? "asks" : "idle";
  if (row.state === "finished") return row.left_at ? "held" : "done";
  if (heldStates.includes(row.state)) return "held";
  if (["fault", "damaged"].includes(row.state)) return "broken";
  return row.state === "running" ? "runs" : "";
}

function standingOf(row) {
  // Without a connection, a session that ran may be waiting or over by now.
  const state = offline && row.state === "running" ? "unknown" : row.state_text;
  return [
    el("span", "state " + toneOf(row), state),
    el("span", "cost", costOf(row)),
    el("span", "project", oneLine(lastPart(row.project))),
  ];
}

function rowLink(row) {
  const link = el("a", "",
    el("span", "top", el("b", "", titleOf(row)), el("time", "", ago(row.start))),
    el("small", "", standingOf(row)),
    row.asks && el("span", "prompt", oneLine(row.asks)));
  link.href = "#" + row.id;
  if (row.id === current?.id) link.ariaCurrent = "page";
  return link;
}

// drawStanding draws the rows wherever they are shown.
function drawStanding() {
  const rank = (row) => row.waits === "answer" ? 0 : row.state === "running" ? 1 : 2;
  const listed = [...rows.values()].filter((row) => !row.parent);
  listed.sort((a, b) => rank(a) - rank(b) || (a.id < b.id ? 1 : -1));
  const links = listed.map(rowLink);
  // Nodes that have not changed stay, so that a tap or the keyboard's focus is not lost.
  const shown = [...$("sessions").children];
  if (links.length !== shown.length || links.some((link, i) => !link.isEqualNode(shown[i]))) fill($("sessions"), links);
  current?.drawHeader();
  const asking = listed.filter((row) => row.waits === "answer").length;
  const open = rows.get(current?.id);
  document.title = (asking ? `(${asking}) ` : "") + "Chock" + (open ? ": " + safe(titleOf(open)) : "");
}

// takeRow keeps the row that was asked for last, in whatever order the answers come.
function takeRow(row, askedAt) {
  const before = rows.get(row.id);
  if (before?.askedAt > askedAt) return;
  rows.set(row.id, { ...row, askedAt });
  if (document.body.classList.contains("listed")) notifyOfChange(before, row);
}

async function refreshList() {
  if (isLocked() || refreshList.busy || document.hidden && !isNotifying()) return;
  refreshList.busy = true;
  const askedAt = performance.now();
  try {
    const fresh = await api("sessions", undefined, silenceLimit / 1000);
    for (const row of fresh) takeRow(row, askedAt);
    for (const [id, row] of rows) if (row.askedAt < askedAt && id !== current?.id) rows.delete(id);
    document.body.classList.add("listed");
    if (!current) setOffline(false);
    drawStanding();
  } catch (error) {
    // An open session's heartbeat is the better judge of the connection.
    if (error.status === 401) lock();
    else if (error instanceof Refusal) trouble("The sessions cannot be listed: " + error.message);
    else if (!current) setOffline(true);
  }
  refreshList.busy = false;
}

// refreshRow fetches one row now, but only a few times a second however often it is called.
async function refreshRow(id) {
  refreshRow.wanted = id;
  if (refreshRow.busy) return;
  refreshRow.busy = true;
  while (refreshRow.wanted) {
    const path = "sessions/" + encodeURIComponent(refreshRow.wanted);
    const askedAt = performance.now();
    refreshRow.wanted = "";
    const row = await api(path, undefined, silenceLimit / 1000).catch(() => undefined); // the stream reports it
    if (row && !isLocked()) takeRow(row, askedAt);
    drawStanding();
    await pause(250);
  }
  refreshRow.busy = false;
}
