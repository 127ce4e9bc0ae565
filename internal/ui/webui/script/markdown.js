// A reply's elements, from the tree that the server parsed.

const markdownTags = new Map(Object.entries({
  paragraph: "p", quote: "blockquote", bullets: "ul", item: "li", rule: "hr", code: "code", emphasis: "em",
  strong: "strong", struck: "s", row: "tr", cell: "td", headcell: "th",
}));

// A reply that is still arriving is drawn again and again, so its code is left without colours.
function markdown(nodes, isWhole) {
  return el("div", "reply", nodes.map((node) => markdownNode(node, isWhole)));
}

function markdownNode(node, isWhole) {
  const content = [node.text, (node.children ?? []).map((child) => markdownNode(child, isWhole))];
  switch (node.kind) {
    case "heading": return el("h" + Math.min(node.number + 2, 6), "", content);
    case "numbers": return Object.assign(el("ol", "", content), { start: node.number ?? 0 });
    case "table": return el("div", "wide", el("table", "", content));
    case "block": return codeBlock(node.text ?? "", isWhole && node.language);
    case "link": return link(node.address, content);
  }
  const tag = markdownTags.get(node.kind);
  return tag ? el(tag, ["right", "center"].includes(node.align) && node.align, content) : content;
}

// The host is always in sight, so that a link's words cannot disguise where it leads.
function link(address, label) {
  let url;
  try {
    url = new URL(address);
  } catch {
    return [label, ` (${address})`];
  }
  if (url.protocol !== "https:" && url.protocol !== "http:") return [label, ` (${address})`];
  const anchor = Object.assign(el("a", "", label), { href: url.href, target: "_blank", rel: "noopener noreferrer" });
  const isPlain = [address, url.href].includes(anchor.textContent) && anchor.textContent.startsWith(url.origin);
  return [anchor, !isPlain && el("small", "", ` (${url.host})`)];
}
