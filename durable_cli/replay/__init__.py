"""Runs one workflow body against its journal. No I/O, no clock, no SQL.

From the bottom up, each part using only those before it:

- `requests`, `tasks` and `loop`: what a body can ask for, and the event loop that it runs on.
- `journal` and `pool`: which stored operation a request stands for. `retry_scope`: which ones a retry would redo.
- `core`: takes requests, and binds them to the journal.
- `children`, `fans`, `webhooks` and `undos`: features made of requests. A new one goes here.
- `context`: the features as `ctx`. `ending`: what follows the body. They share only the state in `body`.
- `execution`: puts these together, and takes the turns.
"""
