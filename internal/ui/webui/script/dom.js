// Text becomes nodes here, and only ever text nodes.

const $ = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));

function escapeCharacter(character) {
  const code = character.charCodeAt(0);
  return code < 0x80 ? "\\x" + code.toString(16).padStart(2, "0") : "\\u" + code.toString(16).padStart(4, "0");
}

// Control characters and bidi overrides are shown escaped, as in the terminal.
const safe = (text) =>
  String(text).replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\p{Bidi_Control}\u2028\u2029]/gu, escapeCharacter);
const oneLine = (text) => String(text).replaceAll("\n", "\\n");
// A first word that is a name, such as workspace.apply, stays as it is.
const capitalised = (text) => text.replace(/^[a-z](?=[a-z']*([ ,:]|$))/, (first) => first.toUpperCase());
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const lastPart = (path) => path.split("/").pop();

// fill replaces a node's children. Those that are false or empty are left out.
function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child instanceof Node ? child : safe(child));
  }
  return node;
}

function el(tag, classes, ...children) {
  const node = document.createElement(tag);
  if (classes) node.className = classes;
  return fill(node, children);
}

function button(classes, label, onclick) {
  return Object.assign(el("button", classes, label), { type: "button", onclick });
}

// trouble shows why something that the person did has failed. An empty message takes it away.
function trouble(words) {
  fill($("trouble"), words).hidden = !words;
}

// whenNear calls back once, when the node is about to be scrolled into sight.
function whenNear(node, callback) {
  whenNear.waiting ??= new WeakMap();
  whenNear.observer ??= new IntersectionObserver((entries, observer) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      whenNear.waiting.get(target)?.();
      whenNear.waiting.delete(target);
    }
  }, { root: $("scroll"), rootMargin: "1000px" });
  whenNear.waiting.set(node, callback);
  whenNear.observer.observe(node);
}

function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return minutes + " min ago";
  if (minutes < 24 * 60) return Math.floor(minutes / 60) + " h ago";
  return new Date(time).toLocaleDateString([], { month: "short", day: "numeric" });
}
