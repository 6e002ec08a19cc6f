// Stops an install under an old Node before isolated-vm tries to compile. A checkout finds a newer Node by itself.
import { existsSync } from "node:fs";

if (!existsSync(new URL("../scripts/dev.js", import.meta.url))) import("./require-node.js");
