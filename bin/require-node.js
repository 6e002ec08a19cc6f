// Stops an old Node with one line, before a native module or new syntax fails in a less helpful way.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(`Error: Chidori needs Node 24 or later, and this is ${process.version}. Install it from nodejs.org.`);
  process.exit(1);
}
