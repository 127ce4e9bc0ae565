"use strict";
// Text becomes nodes here, and only ever text nodes.

// Control characters and bidi overrides are shown escaped, as in the terminal.
const safe = (text) => String(text).replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu,
  (c) => c < "\x80" ? "\\x" + c.charCodeAt(0).toString(16).padStart(2, "0") : "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
const oneLine = (text) => String(text).replaceAll("\n", "\\n");

function el(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  for (const child of children.flat()) if (child) node.append(child instanceof Node ? child : safe(child));
  return node;
}

const inline = (text) => text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((piece, i) =>
  i % 2 === 0 ? piece : piece[0] === "`" ? el("code", "", piece.slice(1, -1)) : el("b", "", piece.slice(2, -2)));

// Of Markdown, code, emphasis, headings and bullets are marked. A link stays the text that it is.
function reply(text) {
  const paragraph = (words) => /^#{1,6} .*$/.test(words) ? el("h3", "", inline(words.replace(/^#+ /, ""))) : el("p", "", inline(words.replace(/^( *)[-*] /gm, "$1• ")));
  return el("div", "reply", text.split(/^ {0,3}```.*\n?/m).flatMap((part, i) =>
    i % 2 ? el("pre", "", part) : part.replace(/^(#{1,6} .*)\n/gm, "$1\n\n").split(/\n{2,}/).map((p) => p.trim()).filter(Boolean).map(paragraph)));
}

function diff(patch) {
  const most = 5000, lines = patch.replace(/\n$/, "").split("\n"), rows = [];
  let inHunk = false;
  for (const line of lines.slice(0, most)) {
    if (line.startsWith("diff --git ")) {
      inHunk = false;
      rows.push(el("div", "file", line.slice(11).replace(/^a\/(.*) b\/\1$/, "$1")));
    } else if (line.startsWith("@@")) {
      inHunk = true;
      if (line !== "@@") rows.push(el("div", "hunk", line));
    } else if (inHunk) {
      rows.push(el("div", { "+": "added", "-": "removed" }[line[0]], line.replace(/\r$/, "") || " "));
    } else if (!/^(index|---|\+\+\+) /.test(line)) {
      rows.push(el("div", "hunk", line));
    }
  }
  if (lines.length > most) rows.push(el("div", "file", `${lines.length - most} more lines are not shown; chock workspace diff prints all`));
  return el("div", "diff", rows);
}

// edited is the patch between two texts, with the lines that they start and end with as context.
function edited(before, after) {
  const [a, b] = [before, after].map((text) => text ? String(text).replace(/\n$/, "").split("\n") : []);
  let head = 0, tail = 0;
  while (head < Math.min(a.length, b.length) && a[head] === b[head]) head++;
  while (head + tail < Math.min(a.length, b.length) && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const signed = (sign, lines, from, to) => lines.slice(from, to).map((line) => sign + line);
  return ["@@", signed(" ", a, 0, head), signed("-", a, head, a.length - tail), signed("+", b, head, b.length - tail), signed(" ", a, a.length - tail)].flat().join("\n");
}

// An unknown cost is never shown as zero.
function cost({ cost, turns, free_turns, unknown_turns }) {
  const dollars = cost > 0 && cost < 0.0001 ? "<$0.0001" : "$" + cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2);
  if (turns > 0 && free_turns === turns) return "free";
  return !unknown_turns ? dollars : cost ? `${dollars} + ${unknown_turns} unpriced` : "cost unknown";
}
