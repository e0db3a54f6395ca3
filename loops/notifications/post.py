"""A script that posts one message through apprise, and prints how each URL fared.

It is a process of its own so that a service that hangs can be ended, and so that nothing that
apprise logs, which may hold a URL, is ever seen.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor, as_completed

MESSAGE_VARIABLE = "RAUF_MESSAGE"


def _post(url: str, title: str, body: str) -> str:
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        return "apprise does not accept this URL"
    sent = services.notify(body, title, body_format=apprise.NotifyFormat.TEXT)
    return "" if sent else "the service refused the message or could not be reached"


if __name__ == "__main__":
    urls, title, body = json.loads(os.environ.pop(MESSAGE_VARIABLE))
    with ThreadPoolExecutor(len(urls)) as threads:
        posts = {threads.submit(_post, url, title, body): n for n, url in enumerate(urls)}
        for post in as_completed(posts):
            problem = "apprise failed" if post.exception() else post.result()
            print(f"{MESSAGE_VARIABLE} {posts[post]} {problem}", flush=True)
