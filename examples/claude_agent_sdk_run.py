"""Record one claude-agent-sdk run, without installing hooks.

python claude_agent_sdk_run.py "List the files here"
lotel usage
"""

import asyncio
import sys


async def main(prompt: str) -> None:
    from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

    from lotel.adapters.claude.sdk import recording

    with recording(ClaudeAgentOptions(allowed_tools=["Glob", "Read"])) as options:
        async for message in query(prompt=prompt, options=options):
            if isinstance(message, ResultMessage):
                print(message.result)


if len(sys.argv) > 1:
    asyncio.run(main(sys.argv[1]))
else:
    print(__doc__)
