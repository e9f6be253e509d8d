"""`daat-locus status`."""

import json

from daat_locus.config.home import Home


def show_status(as_json: bool) -> None:
    from daat_locus.cli.client import Client

    client = Client(Home())
    view = client.request("GET", "/api/status")
    if as_json:
        print(json.dumps(view))
        return
    print(f"Running at {client.url}, and {'ready' if view['ready'] else 'not ready'}. Sandbox: {view['sandbox']}.")
    for model in view["models"]:
        share = "" if model["progress"] is None else f" {model['progress']:.0%}"
        print(f"Model {model['key']} ({model['model_id']}): {model['state']}. {model['detail']}{share}".rstrip())
    print(f"Index: {view['index']}")
    for name, state in view["connections"].items():
        print(f"{name}: {state}")
    waiting = len(client.request("GET", "/api/approvals")["approvals"])
    unseen = len(client.request("GET", "/api/notices?unseen=true")["notices"])
    print(f"Approvals that wait: {waiting}. Unread notices: {unseen}.")
    for notice in view["notices"]:
        print(notice)
