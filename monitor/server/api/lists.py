"""The lists that rules look values up in. Their entries may be card numbers, so they go in and never come out."""

from fastapi import APIRouter, HTTPException, Request

from monitor.errors import did_you_mean
from monitor.runtime.live.inbox import ListEdit
from monitor.runtime.live.status import Status
from monitor.server.api.asking import analyst, carried_out, held_states
from monitor.server.api.models import Edit, NamedList
from monitor.server.api.problems import documented


def list_routes(status: Status) -> APIRouter:
    routes = APIRouter(prefix="/v1/lists", tags=["lists"], responses=documented(401, 503))

    @routes.get("")
    async def get_lists() -> list[NamedList]:
        lists = held_states(status)[0].pipeline.scorer.lists
        return [NamedList(name=name, entries=len(each), fault=each.fault) for name, each in lists.items()]

    @routes.post("/{name}", responses=documented(400, 403, 404, 413, 422))
    async def edit_list(name: str, edit: Edit, request: Request) -> NamedList:
        """Adds, and then removes. It answers once the list's file is written, and the next event sees the change."""
        config = status.config
        if name not in config.lists:
            raise HTTPException(404, f"there is no such list{did_you_mean(name, config.lists)}")
        command = ListEdit(name, edit.add, edit.remove, analyst(request, edit.by, config))
        return NamedList(name=name, entries=await carried_out(command, status))

    return routes
