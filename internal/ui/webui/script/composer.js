// The message box and its commands. What is typed here is always a message or a command, and never an answer.

// The page carries these out itself. The server lists the rest.
const pageCommands = [
  { name: "/diff", summary: "show all that the agent changed", run: (session) => session.go("/diff") },
  { name: "/usage", summary: "show the tokens and the cost", run: (session) => session.remark(usageOf(session)) },
  { name: "/help", summary: "list these commands", run: () => drawCommands("/") },
];
let sessionCommands;

function bindComposer(session) {
  $("commands").hidden = true;
  bindDraft($("send"), session.id, (text) => {
    $("commands").hidden = true;
    const own = pageCommands.find((command) => command.name === text);
    own?.run(session);
    return own ? true : session.send(text);
  });
}

function usageOf(session) {
  const row = rows.get(session.id);
  if (!row) return "The usage is not known yet.";
  const n = (tokens) => (tokens ?? 0).toLocaleString("en");
  return `${count(row.turns, "turn")}, cost: ${costOf(row)}\nTokens: ${n(row.input)} in, ` +
    `${n(row.cache_read)} read from cache, ${n(row.cache_write)} written to it, ${n(row.output)} out`;
}

// drawCommands lists those that start with what was typed. A tap puts one in the box, and sends nothing.
async function drawCommands(typed) {
  const draw = () => {
    const all = [...sessionCommands ?? [], ...pageCommands];
    const fitting = all.filter((command) => /^\/\S*$/.test(typed) && command.name.startsWith(typed));
    fill($("commands"), fitting.map(commandButton)).hidden = !fitting.length;
  };
  drawCommands.typed = typed;
  if (!sessionCommands && typed.startsWith("/")) sessionCommands = await api("commands").catch(() => undefined);
  if (drawCommands.typed === typed) draw();
}

function commandButton({ name, args, summary }) {
  const label = [el("span", "", el("b", "", name), " ", args), el("small", "", capitalised(summary))];
  const node = button("", label, () => {
    // Words that were there become the command's argument, so no draft is lost.
    const box = $("message");
    box.value = `${name} ${box.value.replace(/^\/\S*\s*/, "")}`;
    box.dispatchEvent(new Event("input"));
    box.focus();
  });
  node.name = name;
  return node;
}

function setUpComposer() {
  $("message").addEventListener("input", () => drawCommands($("message").value));
  $("slash").onclick = () => drawCommands($("commands").hidden ? "/" : "");
  $("scroll").addEventListener("pointerdown", () => drawCommands(""));
}
