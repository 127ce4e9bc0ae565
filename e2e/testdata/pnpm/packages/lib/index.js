exports.seconds = (words) => require("ms")(words) / 1000;
