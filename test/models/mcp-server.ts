// A real MCP server, on the official SDK. Run as a program, it serves stdio and notes each start and call in a file.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

export function createMcpServer(note = (_line) => {}) {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const text = (value) => ({ type: "text", text: value });
  server.registerTool("add", { description: "Adds.", inputSchema: { a: z.number(), b: z.number() } }, ({ a, b }) => {
    note("add");
    return { content: [text(JSON.stringify({ sum: a + b }))] };
  });
  server.registerTool("pair", {}, () => ({ content: [text("one"), text("two")] }));
  server.registerTool("fail", {}, () => ({ content: [text("the disk is full")], isError: true }));
  server.registerTool("env", {}, () => ({ content: [text(JSON.stringify(process.env))] }));
  return server;
}

if (import.meta.main) {
  const note = (line) => appendFileSync(process.argv[2], `${line}\n`);
  note(`start ${process.pid}`);
  const server = createMcpServer(note);
  server.registerTool("crash", {}, () => {
    console.error("out of ink");
    process.exit(1);
  });
  await server.connect(new StdioServerTransport());
}
