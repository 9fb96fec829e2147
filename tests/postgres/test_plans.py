"""A statement has one plan whatever its values, so that plan has to suit the worst of them."""

from durable_cli.model.records.runs import RunFilter
from durable_cli.store import listing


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
