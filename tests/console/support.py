"""An operator at the console, and a group with something to look at."""

import html
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from os import environ

import msgspec
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from nonebot_plugin_evidence.files.upload_store import EXTRACTED, UploadEntry, stored_name
from nonebot_plugin_evidence.fronts.console.app import PATH, create_console
from nonebot_plugin_evidence.journal.records import Upload
from nonebot_plugin_evidence.service.core import Service

from ..support import ANN, BOB, CAT, GROUP, OWNER

TOKEN = "vK3x9TqLm2Zr8WbNc7Hd"
HOME = f"{PATH}/groups/{GROUP}"
ALLERGY, TODO, PREFERENCE = "我对花生过敏", "明天我去续证书", "以后回我消息直接给结论就行"


class Operator(TestClient):
    def __init__(self, chat, **options):
        console = create_console(Service(chat.workspace), [TOKEN])
        super().__init__(Starlette(routes=[Mount(PATH, console)]), **options)

    def log_in(self, token=TOKEN, **fields):
        return self.post(f"{PATH}/login", data={"token": token, **fields})

    def csrf(self):
        return re.search(r'name="csrf" value="(.*?)"', self.get(f"{PATH}/import").text)[1]  # The cheapest page.

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf(), **fields})

    def form(self, page, action, **fields):
        """The address and the fields of the form on `page` whose address ends so, for sending as a browser would."""
        forms = re.findall(r'<form [^>]*action="([^"]*)"(.*?)</form>', self.get(page).text, re.DOTALL)
        address, inside = next(form for form in forms if form[0].endswith(action))
        return address, dict(re.findall(r'type="hidden" name="([\w-]+)" value="(.*?)"', inside)) | fields

    def press(self, page, action, **fields):
        address, data = self.form(page, action, **fields)
        return self.post(address, data=data)

    def upload(self, name, content, **fields):
        data = {"csrf": self.csrf(), **fields}
        return self.settled(self.post(f"{PATH}/import", data=data, files={"export": (name, content)}))

    def settled(self, response):
        """The page once it has stopped refreshing itself."""
        for _ in range(1200):
            if "refresh" not in response.headers:
                return response
            time.sleep(0.05)
            response = self.get(response.url)
        raise AssertionError("it never ended")

    def read(self, path):
        response = self.get(path)
        assert response.status_code == 200, words_of(response)
        return words_of(response)

    def crawl(self, *starts):
        """Every page that links lead to, by its address. One that only spells out a default is the same page."""
        pages, waiting = {}, [f"{PATH}/", *starts]
        while waiting:
            if (address := waiting.pop()) not in pages:
                pages[address] = response = self.get(address)
                links = (link.partition("#")[0] for link in links_of(response))
                links = (address.partition("?")[0] + link if link[0] == "?" else link for link in links if link)
                waiting += (re.sub(r"\?(page=1&)?(days=7|ended=0|scope=new)(&page=1)?$", "", link) for link in links)
        return pages


def words_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def links_of(response):
    is_page = response.headers["content-type"].startswith("text/html")
    return [html.unescape(link) for link in re.findall(r'<a [^>]*href="(.*?)"', response.text)] if is_page else []


async def talk_and_dream(chat):
    """Leaves facts 1 to 3, in this order, and returns their messages."""
    chat.say(CAT, "中午吃啥")
    said = [chat.say(BOB, ALLERGY), chat.say(ANN, TODO, time=chat.now + 620), chat.say(OWNER, PREFERENCE)]
    await chat.dream()
    assert [fact.subject for fact in chat.facts()] == [BOB, ANN, OWNER]
    return said


def name_group(chat, name):
    with chat.group.journal.locked() as state:
        state.name = name
        chat.group.journal.save_state(state)


def upload(chat, user, name, text):
    """An upload as the shelf holds it once it is downloaded and read."""
    record, shelf = chat.say(user, "", kind="file", file=Upload(name, len(text))), chat.group.files
    entry = UploadEntry(record=record.id, user=user, time=record.time, name=name, status="extracted", preview=text)
    entry.folder = f"{record.time:012x}"
    contents = {
        f"uploads/{record.id}.json": msgspec.json.encode(entry),
        f"{entry.folder}/{stored_name(name)}": text.encode(),
        f"{entry.folder}/{EXTRACTED}": text.encode(),
    }
    for path, content in contents.items():
        (shelf.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (shelf.folder / path).write_bytes(content)
    return record


@contextmanager
def served(folder, *arguments, **variables):
    """Run a command that serves the console. Gives its login link."""
    environment = {name: value for name, value in environ.items() if not name.startswith("EVIDENCE_")}
    environment |= {"EVIDENCE_DATA_DIR": str(folder / "data"), **variables}
    command = [sys.executable, "-c", "from nonebot_plugin_evidence.fronts.cli import main; main()", *arguments]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield next(line.strip() for line in process.stdout if line.startswith("http://"))
        finally:
            process.terminate()
