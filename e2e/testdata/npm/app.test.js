const assert = require("assert");
const fs = require("fs");

it("uses a dependency", () => assert.equal(require("ms")("2s"), 2000));

it("listens on localhost", async () => {
  const server = require("http").createServer((_, res) => res.end("up"));
  await new Promise((done) => server.listen(0, "localhost", done));
  assert.equal(await (await fetch(`http://localhost:${server.address().port}`)).text(), "up");
  server.close();
  server.closeAllConnections();
}).timeout(60000);

it("uses /dev/shm", () => fs.rmdirSync(fs.mkdtempSync("/dev/shm/")));

it("opens a pty", () => assert.match(String(require("child_process").execSync("script -qec tty /dev/null")), /^\/dev\/pts\//)).timeout(60000);
