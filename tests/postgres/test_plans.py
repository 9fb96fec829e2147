"""A statement has one plan whatever its values, so that plan has to suit the worst of them."""

from durable_cli.model.records.operations import Operation
from durable_cli.model.records.runs import RunFilter
from durable_cli.store import listing, operations


def test_a_rare_tag_is_found_without_reading_the_common_ones(postgres, url, client):
    rare = client.start("job", tags=["rare"])
    client.start_many("job", range(5000), tags=["common"])
    postgres.sql(f"ANALYZE {url.schema}.tags, {url.schema}.runs")
    read_so_far = f"SELECT pg_stat_get_xact_tuples_returned(CAST('{url.schema}.tags_by_run' AS regclass))"

    def look(tx):
        before = tx.value(read_so_far)
        found = listing.matching(tx, RunFilter(tag=("rare",)), 100)
        return [run.run_id for run in found], tx.value(read_so_far) - before

    found, entries_read = client.session.read(look)
    assert found == [rare.run_id] and entries_read < 100


def test_rows_are_updated_by_their_keys_in_a_table_that_was_empty_when_it_was_analysed(postgres, url, client):
    table = f"{url.schema}.operations"
    client.start("job")
    postgres.sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")

    def fill(tx, now):
        operations.insert(
            tx, [operations.new_row(Operation(1, n, "step", "s", "1", now, 0)) for n in range(3000)]
        )

    client.session.write(fill)
    postgres.sql(f"DELETE FROM {table}")
    postgres.sql(f"VACUUM (ANALYZE, TRUNCATE false) {table}")
    client.session.write(fill)
    read_so_far = f"SELECT pg_stat_get_xact_tuples_returned(CAST('{table}_pkey' AS regclass))"

    def complete(tx, now):
        before = tx.value(read_so_far)
        operations.complete(tx, [(1, number, number, now, now, "2") for number in (5, 6)])
        return tx.value(read_so_far) - before

    assert client.session.write(complete) == 2


def test_the_newest_runs_with_a_common_error_code_are_found_without_reading_the_rest(postgres, url, client):
    started = client.start_many("job", range(3000))
    long_codes = ["x" * 5000 + ending for ending in "ab"]
    postgres.sql(f"UPDATE {url.schema}.runs SET error_code = 'declined'")
    for run, code in zip(started, long_codes, strict=False):
        postgres.sql(f"UPDATE {url.schema}.runs SET error_code = '{code}' WHERE seq = {run.seq}")
    index = f"CAST('{url.schema}.runs_by_error_code' AS regclass)"

    def look(tx, code):
        before = tx.value(f"SELECT pg_stat_get_xact_tuples_returned({index})")
        found = [run.run_id for run in listing.matching(tx, RunFilter(code=code), 10)]
        return found, tx.value(f"SELECT pg_stat_get_xact_tuples_returned({index})") - before

    assert client.session.read(look, "declined") == ([run.run_id for run in started[:-11:-1]], 10)
    assert client.session.read(look, long_codes[0])[0] == [started[0].run_id]
