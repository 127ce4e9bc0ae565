const assert = require("assert");
const { test } = require("node:test");

test("uses its neighbour's dependency", () => assert.equal(require("lib").seconds("1m"), 60));

test("uses its own", () => assert.ok(require("is-number")(1)));
