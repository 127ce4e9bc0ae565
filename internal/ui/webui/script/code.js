// Code in colour: a reply's blocks, and the edits of tool calls.

// The server sends a colour as its index here.
const colourClasses = ["", "keyword", "string", "literal", "name", "comment"];
const signClasses = new Map([["+", "added"], ["-", "removed"], ["@", "hunk"], ["\\", "remark"]]);

const painted = (spans) => spans.map(({ t, c }) => c ? el("span", colourClasses[c], t) : t);
const linesOf = (text) => text ? String(text).replace(/\r?\n$/, "").split(/\r?\n/) : [];

// colourWhenNear gives nodes, which hold one line each, their colours once the first comes into sight.
function colourWhenNear(language, lines, nodes) {
  const most = 2000;
  if (!language || !nodes.length) return;
  whenNear(nodes[0], async () => {
    const coloured = await api("colours", { language, lines: lines.slice(0, most) }).catch(() => []); // it stays plain
    coloured.forEach((spans, i) => fill(nodes[i], painted(spans)));
  });
}

function codeBlock(code, language) {
  const lines = linesOf(code);
  const nodes = lines.map((line) => el("span", language === "diff" && signClasses.get(line[0]), line));
  if (language !== "diff") colourWhenNear(language, lines, nodes);
  return el("pre", "", nodes.map((node) => [node, "\n"]));
}

// editRows returns the signed lines between two texts, with the lines that they start and end with as context.
function editRows(before, after) {
  const [a, b] = [linesOf(before), linesOf(after)];
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && a[head] === b[head]) head++;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const signed = (sign, lines, from, to) => lines.slice(from, to).map((text) => ({ sign, text }));
  return [
    signed(" ", a, 0, head),
    signed("-", a, head, a.length - tail),
    signed("+", b, head, b.length - tail),
    signed(" ", a, a.length - tail),
  ].flat();
}

// editView shows what the arguments of edit_file or write_file change.
function editView(args) {
  const most = 2000;
  const edits = Array.isArray(args.edits) && args.edits.length ? args.edits : [args];
  const all = edits.flatMap((edit) =>
    editRows(edit?.old_text ?? edit?.old_string, edit?.new_text ?? edit?.new_string ?? edit?.content));
  const shown = all.slice(0, most);
  const nodes = shown.map((row) => el("span", "", row.text));
  colourWhenNear(lastPart(String(args.path ?? args.file_path ?? "")), shown.map((row) => row.text), nodes);
  return el("div", "lines",
    shown.map((row, i) => el("div", signClasses.get(row.sign), el("code", "", el("span", "sign", row.sign), nodes[i]))),
    all.length > most && el("div", "remark", el("code", "", `The diff has the other ${all.length - most} lines.`)));
}
