// Stops an install under an old Node before isolated-vm tries to compile. A checkout finds a newer Node by itself.
if (!require("node:fs").existsSync(`${__dirname}/../scripts/dev.js`)) require("./require-node.js");
