// Chock has Node load this file, so that a test runner with no terminal runs once instead of watching for changes.
// Setting CI would do that too, but it also freezes lockfiles and stops snapshots from being written.
const runner = require("path").basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");
const args = process.argv.slice(2);
const has = (...words) => args.some((arg) => words.includes(arg.split("=")[0]));
const add = (flag) => process.argv.splice(2 + (args.includes("--") ? args.indexOf("--") : args.length), 0, flag);

if (!require("tty").isatty(0)) {
  if (runner === "vitest" && !has("run", "--run", "watch", "--watch", "-w", "dev", "init", "list", "--ui")) {
    add("--run");
  } else if (runner === "react-scripts" && args[0] === "test" && !has("--watch", "--watchAll")) {
    add("--watchAll=false");
  }
}
