// A comment on a line of a diff, which becomes a message.

function offerComment(session, path, row, line) {
  const place = row.new ? `line ${row.new}` : `removed line ${row.old}`;
  const key = `${session.id} ${place} ${path}`;
  const open = () => {
    if (!line.nextSibling?.matches("form")) line.after(commentForm(session, key, quoteLine(path, place, row), place));
    return line.nextSibling.querySelector("textarea");
  };
  line.onclick = (event) => {
    // A finger may tap anywhere on the line. A mouse selects text there.
    const isMeant = event.target.matches(".gutter") || matchMedia("(pointer: coarse)").matches;
    if (!isMeant || !getSelection().isCollapsed) return;
    open().focus({ preventScroll: true });
    line.nextSibling.scrollIntoView({ block: "nearest" });
  };
  if (kept.get("draft " + key)) open();
}

// quoteLine says what the comment is on. The path and the code are the repository's, so each is held to one line,
// and marked as code in a way that its own text cannot end.
function quoteLine(path, place, row) {
  const longest = 300;
  const asCode = (text) => {
    const characters = [...safe(oneLine(text)).trim()];
    const shown = characters.slice(0, longest).join("") + (characters.length > longest ? "…" : "");
    const runs = shown.match(/`+/g) ?? [];
    const fence = "`".repeat(Math.max(0, ...runs.map((run) => run.length)) + 1);
    return runs.length ? `${fence} ${shown} ${fence}` : fence + shown + fence;
  };
  const code = row.spans.map((span) => span.t).join("");
  const quote = `On ${asCode(path)}, ${place}:\n` + (code.trim() ? `> ${asCode(code)}\n` : "");
  // After an ordinary space, an @ would have the session attach the file that the repository's text names.
  return quote.replace(/\s@/g, "\u00a0@");
}

function commentForm(session, key, quote, place) {
  const box = Object.assign(el("textarea"), { rows: 1, placeholder: "Comment on " + place, ariaLabel: "Comment" });
  const cancel = button("icon", "✕", () => {
    kept.set("draft " + key, "");
    form.remove();
  });
  cancel.ariaLabel = "Discard the comment";
  const form = el("form", "commenting", cancel, box, el("button", "main", "Send"));
  bindDraft(form, key, async (text) => {
    const waits = session.state.question;
    if (!await post(session.path + "/message", { text: `${quote}\n${text}` })) return false;
    const remark = waits ? "The agent gets this once you have answered the question." : "Sent to the agent.";
    form.replaceWith(el("div", "commented", el("p", "", text), el("small", "", remark)));
    return true;
  });
  return form;
}
