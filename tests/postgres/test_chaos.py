"""The quick set. `make soak` has 1,000 faults."""

from tests.postgres.chaos import survive


def test_every_acknowledged_run_ends_as_it_would_have(postgres, tmp_path):
    runs, kinds = survive(tmp_path, 12)

    assert runs > 0 and len(kinds) == 6
