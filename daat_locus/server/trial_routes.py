"""Starts, shows and cancels the test of a model."""

from fastapi import APIRouter
from pydantic import BaseModel

from daat_locus.trial.running import Trials, TrialView


class NewTrial(BaseModel, extra="forbid"):
    model: str | None = None


def router(trials: Trials) -> APIRouter:
    routes = APIRouter(prefix="/api/trial")

    @routes.post("", status_code=202)
    async def start_trial(body: NewTrial) -> TrialView:
        return trials.start(body.model)

    @routes.get("")
    async def get_trial() -> TrialView:
        return trials.view()

    @routes.delete("", status_code=204)
    async def cancel_trial() -> None:
        await trials.cancel()

    return routes
