// An MCP server with one tool. It leaves a file once a client has asked for its tools.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/list") writeFileSync("/artifacts/mcp.txt", process.env.WORD);
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "notes", version: "1" },
    },
    "tools/list": {
      tools: [{ name: "note", description: "Takes a note.", inputSchema: { type: "object", properties: {} } }],
    },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "No such method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
