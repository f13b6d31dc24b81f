"""A database server that goes away during a night, behind a relay that the test cuts."""

import socket
import threading
from contextlib import suppress

import pytest
import sqlalchemy as sa

from nonebot_plugin_evidence.service.ops.health import health_of
from nonebot_plugin_evidence.service.status import recent_packets

from ..llm.talk import LIKING, remember, with_liking
from ..support import BOB, GROUP, Chat
from ..upkeep.test_nightly import DAY, NIGHT, night


class Relay:
    def __init__(self, url):
        self._server, self._open, self.is_up = (url.host, url.port), [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.set(host="127.0.0.1", port=self._listener.getsockname()[1]).render_as_string(False)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_up = False
        for end in self._open:
            with suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._open.append(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if not self.is_up:
                    client.close()
                    continue
                self._open += (ends := (client, socket.create_connection(self._server)))
                for source, target in (ends, ends[::-1]):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=(source, target), daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(65_536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@pytest.fixture
def relay(database_url):
    opened = Relay(sa.make_url(database_url))
    yield opened
    opened.close()


@pytest.mark.parametrize("database_url", ["postgresql", "mariadb"], indirect=True)
async def test_an_outage_is_on_record_once_the_server_is_back(relay, open_workspace, model_settings, endpoint):
    def open_anew():
        return open_workspace(**model_settings, database_url=relay.url, dream_concurrency=1)

    def state(group, now):
        """As another process sees it."""
        workspace = open_anew()
        found = health_of(workspace, group, now)
        statuses = [packet.status for packet in recent_packets(workspace.group(group))]
        return found.verdict, found.failures, statuses, "数据库" in "".join(p.chinese for p in found.problems)

    workspace = open_anew()
    first, second = (with_liking(Chat(workspace, group)) for group in (GROUP, "700000002"))
    endpoint.then(lambda call: relay.cut() or remember(call))
    assert all(report.error for report in (await night(workspace, NIGHT)).values())
    assert (await night(workspace, NIGHT + DAY))[GROUP].error  # This one cannot even begin.
    relay.is_up = True
    for chat in (first, second):
        assert state(chat.group.id, NIGHT + DAY) == ("failed", 2, ["failed", "failed"], True)

    endpoint.otherwise = remember
    await night(workspace, NIGHT + 2 * DAY)
    assert first.texts() == second.texts() == [LIKING[1:]]
    first.say(BOB, "早", time=NIGHT + 2 * DAY + 60)
    relay.cut()
    await night(open_anew(), NIGHT + 2 * DAY + 3600)  # A bot that starts before its database owes no night.
    relay.is_up = True
    assert state(GROUP, NIGHT + 2 * DAY + 3600) == ("ok", 0, ["done", "failed", "failed"], False)
