"""A stdio MCP server whose `echo` answers, whose `slow` answers after a second, and whose `fail` sets isError."""

import json
import sys
import time

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}}


def answer(method, params):
    if method == "initialize":
        info = {"name": "demo-server", "version": "1.0"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        # Agents run only read-only tools side by side.
        return {
            "tools": [
                {
                    "name": name,
                    "description": name,
                    "inputSchema": SCHEMA,
                    "annotations": {"readOnlyHint": name == "slow"},
                }
                for name in ("echo", "slow", "fail")
            ]
        }
    if method == "tools/call":
        time.sleep(params["name"] == "slow")
        return {"content": [{"type": "text", "text": params["arguments"]["text"]}], "isError": params["name"] == "fail"}
    return {} if method == "ping" else None


for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = answer(message["method"], message.get("params"))
        reply = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"]} | reply), flush=True)
