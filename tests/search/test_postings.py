import random
import sqlite3
from contextlib import closing

from nonebot_plugin_evidence.search.engine import SteppedIndex
from nonebot_plugin_evidence.search.postings import (
    PART,
    TABLES,
    Among,
    Document,
    Postings,
    add_documents,
    remove_documents,
)

chance = random.Random()


def test_postings_agree_with_a_plain_list_through_additions_and_removals():
    chance, kept = random.Random(1), {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(TABLES)
        for _ in range(4):
            places = sorted(set(chance.sample(range(PART, 5 * PART), 60)) - kept.keys())
            new = [Document(p, chance.choice("xyz"), p, chance.choices("abcdefgh", k=p % 5)) for p in places]
            add_documents(database, new)
            kept |= {document.place: document for document in new}
            remove_documents(database, [kept.pop(place).place for place in chance.sample(sorted(kept), 30)])
            postings, newest = Postings(database), sorted(kept.values(), reverse=True)
            assert postings.count == len(kept)
            assert postings.frequency("a") == sum("a" in d.terms for d in newest)
            assert postings.latest("ab", 3, Among()) == [d.place for d in newest if {*"ab"} <= {*d.terms}][:3]
            wanted = {d.place for d in newest if "c" in d.terms and d.owner == "x" and d.time <= 3 * PART}
            assert set(postings.best({"c": 1}, 99, Among("xy", (0, 3 * PART), "y"))) == wanted


def test_the_best_are_short_and_hold_the_rarer_term():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(TABLES)
        add_documents(database, [Document(n, "x", 1, [*terms]) for n, terms in enumerate(["a", "a", "bccc", "b", "a"])])
        assert Postings(database).best({"a": 1, "b": 1}, 3, Among()) == [3, 0, 1]


class Plain(SteppedIndex):
    def _step(self, database):
        rows = [(n % 6, f"USER{n % 6}" + "a" * chance.randrange(200)) for n in range(6000)]
        return bool(database.executemany("INSERT INTO said VALUES (?, ?)", rows))


def test_no_copy_of_a_deleted_row_stays_in_free_space(tmp_path):
    """SQLite's own overwriting leaves a few of these."""

    def delete(database):
        longer = [("b" * chance.randrange(100), chance.randrange(6000)) for _ in range(2000)]
        database.executemany("UPDATE said SET text = text || ? WHERE rowid = ?", longer)
        database.execute("DELETE FROM said WHERE user = ?", [user])

    chance.seed(1)
    index = Plain(path := tmp_path / "index" / "index.db", "CREATE TABLE said (user, text);")
    index.catch_up()
    for user in range(5):
        index._delete(delete)
        assert f"USER{user}".encode() not in path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert database.execute("SELECT count(*) FROM said WHERE text LIKE 'USER5%'").fetchone() == (1000,)
