"""Runs an agent once, saves its checkpoint, and replays that with no call to the model."""

import sys

from chidori import AgentClient, Checkpoint

client = AgentClient(*sys.argv[1:2])

first = client.run({"topic": "otters"})
if not first.ok:
    sys.exit(first.error)
first.checkpoint().save("checkpoint.json")
print("first: ", first.output)

again = client.replay(Checkpoint.load("checkpoint.json"))
print("replay:", again.output)
print("same output:", again.output == first.output)
