"""Runs one session of an adapter as the runner does, or replays saved output through it."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from loops.agents.protocol import Reply, Request
from loops.agents.registry import create_agent
from loops.agents.signals import parse_signal


@dataclass
class Session:
    events: list
    reply: Reply
    output: bytes

    @property
    def signal(self):
        return parse_signal(self.reply.message).kind

    @property
    def fault(self):
        return self.reply.fault and self.reply.fault.kind

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def replay(agent_id, output, code=0, errors="", size=2**16):
    config = {"binary": "agent"} if agent_id == "generic-cli" else {}
    reader = create_agent(agent_id, config).reader()
    output = output.encode() if isinstance(output, str) else output
    chunks = (output[start : start + size] for start in range(0, len(output), size))
    events = [event for chunk in chunks for event in reader.feed(chunk)]
    return Session(events, reader.finish(code, errors), output)


def request(folder, prompt="Do the work.", env=None, **options):
    prompt_file = Path(os.environ["HOME"], "prompt.md")
    prompt_file.write_text(prompt)
    return Request(prompt, prompt_file, folder, {**os.environ, **(env or {})}, **options)


def run_session(agent_id, request, config=None, **process):
    launch = create_agent(agent_id, config).launch(request)
    with (request.prompt_file if launch.prompt_on_stdin else Path(os.devnull)).open() as stdin:
        done = subprocess.run(
            launch.argv,
            env=launch.env,
            cwd=request.folder,
            stdin=stdin,
            capture_output=True,
            timeout=120,
            **process,
        )
    return replay(agent_id, done.stdout, done.returncode, done.stderr.decode(errors="replace"))
