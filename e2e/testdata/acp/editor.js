// An editor: `node editor.js [--load ID] PROMPT…`. It prints all that it hears, says yes to
// every question but one about git.pull, and cancels the turn at that or at a sleep.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { PROTOCOL_VERSION, client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const chock = spawn("chock", ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const print = (what, value) => console.log(what, JSON.stringify(value));
const prompts = process.argv.slice(2);
let cancel;

await client({ name: "editor" })
  .onNotification(methods.client.session.update, ({ params: { update } }) => {
    print(update.sessionUpdate, update);
    if (update.title?.includes("sleep")) cancel?.();
  })
  .onRequest(methods.client.session.requestPermission, async ({ params }) => {
    print("permission", params);
    if (params.toolCall.title.includes("git.pull")) {
      await cancel();
      return { outcome: { outcome: "cancelled" } };
    }
    return { outcome: { outcome: "selected", optionId: params.options.find((o) => o.kind === "allow_once").optionId } };
  })
  .connectWith(ndJsonStream(Writable.toWeb(chock.stdin), Readable.toWeb(chock.stdout)), async (agent) => {
    const { session } = methods.agent, place = { cwd: process.cwd(), mcpServers: JSON.parse(process.env.SERVERS ?? "[]") };
    print("initialized", await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} }));
    let sessionId;
    if (prompts[0] === "--load") {
      sessionId = prompts.splice(0, 2)[1];
      print("listed", await agent.request(session.list, { cwd: place.cwd }));
      print("loaded", await agent.request(session.load, { ...place, sessionId }).catch((e) => e.message));
    } else {
      ({ sessionId } = await agent.request(session.new, place));
    }
    cancel = () => agent.notify(session.cancel, { sessionId });
    for (const text of prompts) {
      print("stopped", await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] }).catch((e) => e.message));
    }
  });
chock.stdin.end();
print("exit", (await once(chock, "exit"))[0]);
