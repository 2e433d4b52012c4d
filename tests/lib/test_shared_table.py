import pytest

from triage.lib.shared_table import SharedTable


def test_keys_that_collide_keep_their_own_numbers_until_the_table_is_full():
    table, numbers = SharedTable(8, 4), {b"k" * (n % 4) + b"%d" % n: n + 0.5 for n in range(8)}
    for key, number in numbers.items():
        table[key] += number
    assert dict(table.items()) == numbers
    with pytest.raises(OverflowError):
        table[b"more"] = 1
    table.clear()
    assert (list(table.items()), table[b"0"]) == ([], 0)
